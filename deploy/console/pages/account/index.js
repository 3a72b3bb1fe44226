import { acceptInvitation } from "./invitation.js";
import { keys } from "./keys.js";
import { members } from "./members.js";
import { profile } from "./profile.js";
import { forgotPassword, resetPassword } from "./reset.js";
import { security } from "./security.js";
import { signUp } from "./signup.js";
import { finishSso, startSso } from "./sso.js";
import { verifyEmail } from "./verification.js";

export const pages = [
  { path: "/sign-up", title: "Create an account", open: true, render: signUp },
  { path: "/forgot-password", title: "Forgotten password", open: true, render: forgotPassword },
  { path: "/reset-password", title: "Choose a new password", open: true, render: resetPassword },
  { path: "/sso", title: "Single sign-on", open: true, render: startSso },
  { path: "/sso/finish", title: "Single sign-on", open: true, render: finishSso },
  { path: "/verify-email", title: "Verify your address", render: verifyEmail },
  { path: "/accept-invitation", title: "Accept an invitation", render: acceptInvitation },
  { path: "/profile", title: "Profile", nav: "Account", render: profile },
  { path: "/members", title: "Members", nav: "Account", role: "admin", render: members },
  { path: "/keys", title: "Keys", nav: "Account", role: "admin", render: keys },
  { path: "/security", title: "Sign-in rules", nav: "Account", role: "admin", render: security },
].map((page) => ({ service: "account", ...page }));
