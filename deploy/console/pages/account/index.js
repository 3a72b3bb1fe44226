import { forgotPassword, resetPassword, signUp } from "./entry.js";
import { keys } from "./keys.js";
import { members } from "./members.js";
import { profile } from "./profile.js";

export const pages = [
  { path: "/sign-up", title: "Create an account", open: true, render: signUp },
  { path: "/forgot-password", title: "Forgotten password", open: true, render: forgotPassword },
  { path: "/reset-password", title: "Choose a new password", open: true, render: resetPassword },
  { path: "/profile", title: "Profile", nav: "Account", render: profile },
  { path: "/members", title: "Members", nav: "Account", role: "admin", render: members },
  { path: "/keys", title: "Keys", nav: "Account", role: "admin", render: keys },
].map((page) => ({ service: "account", ...page }));
