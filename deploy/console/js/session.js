// Who is signed in. The services check every call; a role here only decides what is shown.

const RANKS = ["viewer", "analyst", "admin", "operator"];
const TOKEN = "vedette.token";
const LAST_KNOWN = "vedette.identity";

/** Who was last heard to hold the token, which serves while no service can say. */
export function lastKnown() {
  const { user = null, key = null } = JSON.parse(localStorage.getItem(LAST_KNOWN)) ?? {};
  return { user, key };
}

export const session = {
  token: localStorage.getItem(TOKEN),
  /** `user` is from account's /api/auth/me. Where there is no account, `key` is from fleet's /api/whoami. */
  ...lastKnown(),
  /** The name of the service that should say who it is, while it does not answer. */
  awaiting: null,
  /** Whether a service ended it, and not the user. */
  refused: false,
  /** While set, it gets the token of a sign-in in another tab, and the page is not redrawn. */
  onRenewal: null,

  /** The least, until it is known. */
  get role() {
    return (this.user ?? this.key)?.role ?? "viewer";
  },

  may(role) {
    return RANKS.indexOf(this.role) >= RANKS.indexOf(role);
  },

  /** Of a key no service tells, so it is offered what it might do. */
  get trusted() {
    return Boolean(this.key || this.user?.trusted) || this.may("operator");
  },

  begin(token, refused = false) {
    localStorage.removeItem(LAST_KNOWN);
    if (token) localStorage.setItem(TOKEN, token);
    else localStorage.removeItem(TOKEN);
    adopt(token, refused);
  },

  /** Takes a newer `user` or `key`, without redrawing. */
  remember(identity) {
    Object.assign(this, identity);
    // Another tab may have signed out, and this one not heard yet.
    if (localStorage.getItem(TOKEN) !== this.token) return;
    localStorage.setItem(LAST_KNOWN, JSON.stringify(identity));
  },

  /** Takes a newer profile, or null to have it asked for, and redraws. */
  update(user) {
    this.user = user;
    dispatchEvent(new Event("sessionchange"));
  },

  end({ refused = false } = {}) {
    this.begin(null, refused);
  },
};

function adopt(token, refused = false) {
  if (session.token && !token) dispatchEvent(new Event("signedout"));
  Object.assign(session, { token, refused, user: null, key: null, awaiting: null });
  dispatchEvent(new Event("sessionchange"));
}

addEventListener("storage", ({ key, newValue }) => {
  if (key !== TOKEN) return;
  if (newValue && session.onRenewal) session.onRenewal(newValue);
  else adopt(newValue);
});
