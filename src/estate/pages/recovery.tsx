import { Notice } from "../../ui/components.tsx";
import { action } from "../../ui/forms/form.tsx";
import { clientOf } from "../auth/accounts.ts";
import { deadLink, openLink } from "../auth/links.ts";
import {
  changePassword,
  PasswordChange,
  PasswordReset,
  ResetRequest,
  requestReset,
  resendVerification,
  resetPassword,
  verifyEmail,
} from "../auth/recovery.ts";
import { emailField, newPasswordField, passwordField } from "./accounts.tsx";
import { keepSession, openPage, userPage } from "./auth.ts";
import { toAccount } from "./parts.tsx";

const toSignIn = { href: "/sign-in", label: "Sign in" };

/** Null where the link no longer works. */
const linkOf = (...[deps, purpose, token]: Parameters<typeof openLink>) =>
  openLink(deps, purpose, token).catch((error) => (error.code === "link_invalid" ? null : Promise.reject(error)));

const deadLinkView = (href: string) => ({
  title: "This link no longer works",
  body: <Notice tone="warn" title={deadLink().message} action={{ href, label: "Get a new link" }} />,
});

export const recoveryPages = [
  openPage("/forgot-password", (deps, { c }) => ({
    title: "Forgot your password?",
    lead: "We will email you a link to choose a new one.",
    back: toSignIn,
    form: action({
      fields: { email: emailField },
      schema: ResetRequest,
      submit: "Send link",
      run: ({ email }) => requestReset(deps, email, clientOf(c)),
      done: () => ({
        message: "If that address has an account, a link is on its way.",
        detail: "It works for an hour. If nothing comes, look in your spam folder, and check the address.",
      }),
    }),
  })),

  openPage("/reset-password", async (deps, { c, typed, query: { token = "" } }) => {
    const link = await linkOf(deps, "reset", token);
    if (!link || (link.used_at !== null && !typed)) return deadLinkView("/forgot-password");
    return {
      title: "Choose a new password",
      lead: `For ${link.user.email}. Every device is signed out, and this one is signed in.`,
      form: action({
        fields: { password: newPasswordField("New password") },
        schema: PasswordReset.omit({ token: true }),
        submit: "Set password",
        run: ({ password }) => keepSession(deps, c, resetPassword(deps, { token, password }, clientOf(c))),
        done: (to) => ({ message: "Your password is changed.", to }),
      }),
    };
  }),

  // It takes a press, since mail programs open links to check them.
  userPage("/verify-email", async (call, { query: { token = "" } }) => {
    const link = await linkOf(call, "verify", token);
    if (!link) return deadLinkView(toAccount.href);
    return {
      title: "Confirm your email address",
      lead: link.user.email,
      form: action({
        submit: "Confirm",
        run: () => verifyEmail(call, token),
        done: () => ({
          message: "Your email address is confirmed.",
          to: call.session.owner_id ? "/properties" : "/leases",
        }),
      }),
    };
  }),

  userPage("/account/verify", (call, { c }) => ({
    title: "Confirm your email address",
    lead: `We will send a link to ${call.session.email}.`,
    back: toAccount,
    form: action({
      submit: "Send link",
      run: () => resendVerification(call, clientOf(c)),
      done: call.session.email_verified ? "Your address is confirmed already." : "A new link is on its way.",
    }),
  })),

  userPage("/account/password", (call, { c }) => ({
    title: "Change your password",
    lead: "Your other devices will be signed out.",
    back: toAccount,
    form: action({
      fields: { current_password: passwordField("Current password"), password: newPasswordField("New password") },
      schema: PasswordChange,
      submit: "Change password",
      run: (change) => changePassword(call, change, clientOf(c)),
      done: "Your password is changed, and your other devices are signed out.",
    }),
  })),
];
