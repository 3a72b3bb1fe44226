// Who is signed in. The services check every call; a role here only decides what is shown.

const RANKS = ["viewer", "analyst", "admin", "operator"];
const KEPT_AS = "vedette.token";

export const session = {
  token: localStorage.getItem(KEPT_AS),
  /** From /api/auth/me. Null with a key, whose role cannot be asked for. */
  user: null,
  /** Whether a service ended it, and not the user. */
  refused: false,
  /** While set, it gets the token of a sign-in in another tab, and the page is not redrawn. */
  onRenewal: null,

  may(role) {
    return !this.user || RANKS.indexOf(this.user.role) >= RANKS.indexOf(role);
  },

  get trusted() {
    return !this.user || this.user.trusted || this.user.role === "operator";
  },

  begin(token, refused = false) {
    this.refused = refused;
    this.token = token;
    this.user = null;
    if (token) localStorage.setItem(KEPT_AS, token);
    else localStorage.removeItem(KEPT_AS);
    dispatchEvent(new Event("sessionchange"));
  },

  /** Takes a newer profile, and redraws. */
  update(user) {
    this.user = user;
    dispatchEvent(new Event("sessionchange"));
  },

  end({ refused } = {}) {
    this.begin(null, refused);
  },
};

addEventListener("storage", ({ key, newValue }) => {
  if (key !== KEPT_AS) return;
  if (newValue && session.onRenewal) session.onRenewal(newValue);
  else session.begin(newValue);
});
