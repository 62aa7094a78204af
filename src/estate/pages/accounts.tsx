import type * as z from "zod";
import { Problem } from "../../platform/http/problem.ts";
import { Badge, Button, Card, Facts } from "../../ui/components.tsx";
import { humanize } from "../../ui/format.ts";
import type { Field } from "../../ui/forms/fields.tsx";
import { action, Post } from "../../ui/forms/form.tsx";
import { afterSignIn } from "../../ui/site/site.tsx";
import type { Query } from "../../ui/table.tsx";
import {
  type Client,
  Credentials,
  clientOf,
  DetailChanges,
  logIn,
  Registration,
  RoleChoice,
  register,
  switchRole,
  updateDetails,
} from "../auth/accounts.ts";
import { logOut } from "../auth/sessions.ts";
import type { EstateDeps } from "../deps.ts";
import { HOMES, keepSession, openPage, otherRole, sessionCookie, userPage } from "./auth.ts";
import { needsVerifying, toAccount } from "./parts.tsx";

export const emailField: Field = { label: "Email", type: "email", attributes: { autocomplete: "username" } };
export const passwordField = (label: string, autocomplete = "current-password"): Field => ({
  label,
  type: "password",
  attributes: { autocomplete },
});
export const newPasswordField = (label: string) => ({
  ...passwordField(label, "new-password"),
  hint: "At least 8 characters.",
});
const nameField: Field = { label: "Name", attributes: { autocomplete: "name" } };
const phoneField: Field = {
  label: "Mobile",
  type: "tel",
  optional: "clearable",
  hint: "For a landlord's payment reminders. Start with the country code.",
};
const role: Field = {
  label: "I am a",
  options: [
    ["landlord", "Landlord"],
    ["tenant", "Tenant"],
  ],
};

/** Keeps the page that was asked for, on the way between signing in and registering. */
const onTo = (path: string, { next }: Query) => (next ? `${path}?${new URLSearchParams({ next })}` : path);

/** The second of two taps finds its own account. The browser has dropped the first one's cookie, so it signs in. */
const registerOrSignIn = (deps: EstateDeps, registration: z.output<typeof Registration>, client: Client) =>
  register(deps, registration, client).catch((error) => {
    if (!(error instanceof Problem && error.code === "email_taken")) throw error;
    return logIn(deps, { ...registration, role: "last" }, client).catch(() => Promise.reject(error));
  });

export const accountPages = [
  openPage("/sign-in", (deps, { c, query }) => ({
    title: "Sign in",
    form: action({
      fields: { email: emailField, password: passwordField("Password") },
      schema: Credentials,
      submit: "Sign in",
      run: (credentials) => keepSession(deps, c, logIn(deps, { ...credentials, role: "last" }, clientOf(c))),
      done: (home) => ({ to: afterSignIn(query, home) }),
    }),
    body: (form) => [
      <Card>{form}</Card>,
      <p class="aside">
        <a href="/forgot-password">Forgot your password?</a>
      </p>,
      <p class="aside">
        New here? <a href={onTo("/register", query)}>Create an account</a>
      </p>,
    ],
  })),

  openPage("/register", (deps, { c, query }) => ({
    title: "Create an account",
    form: action({
      fields: {
        name: nameField,
        email: emailField,
        password: newPasswordField("Password"),
        phone: phoneField,
        // An offer's email and its link lead to the leases.
        role: { ...role, value: query.next?.startsWith(HOMES.tenant) ? "tenant" : undefined },
      },
      schema: Registration,
      submit: "Create account",
      run: (registration) => keepSession(deps, c, registerOrSignIn(deps, registration, clientOf(c))),
      done: (home) => ({
        message: "Your account is ready.",
        detail: deps.settings.EMAIL_FROM && "We have emailed you a link, to confirm your address.",
        // Any other page that was asked for belongs to an older account.
        to: home === HOMES.tenant && query.next?.startsWith(home) ? afterSignIn(query, home) : home,
      }),
    }),
    body: (form) => [
      <Card>{form}</Card>,
      <p class="aside">
        Have an account? <a href={onTo("/sign-in", query)}>Sign in</a>
      </p>,
    ],
  })),

  userPage("/account", (call) => {
    const { name, email, phone, role, email_verified } = call.session;
    const isPending = needsVerifying(call);
    return {
      title: "Account",
      body: (
        <div class="card narrow">
          <Facts
            of={{
              Name: name,
              Email: email,
              "Email confirmed": email_verified ? "Yes" : isPending && <Badge status="pending">Not yet</Badge>,
              Mobile: phone,
              "Signed in as": humanize(role),
            }}
          />
          <div class="actions">
            {isPending && <Post to="/account/verify">Send a new link</Post>}
            <Button href="/role">Switch role</Button>
            <Button href="/account/details">Edit details</Button>
            <Button href="/account/password">Change password</Button>
          </div>
        </div>
      ),
    };
  }),

  userPage("/account/details", (call) => ({
    title: "Edit your details",
    lead: "Your landlords go on seeing the name that you accepted their lease under. To change the name on your invoices, ask us.",
    back: toAccount,
    form: action({
      fields: { name: { ...nameField, value: call.session.name }, phone: { ...phoneField, value: call.session.phone } },
      schema: DetailChanges.required({ name: true }),
      edits: true,
      submit: "Save",
      run: (changes) => updateDetails(call, changes),
      done: "Your details are saved.",
    }),
  })),

  userPage("/role", (call, { c, query }) => ({
    title: "Switch role",
    lead: [
      "One account can both let properties and rent them.",
      call.session.role === "tenant" && call.billing && " Your first switch to landlord starts a subscription.",
    ],
    back: toAccount,
    form: action({
      fields: { role: { ...role, value: otherRole(call.session.role) } },
      schema: RoleChoice,
      submit: "Switch",
      run: ({ role }) => keepSession(call, c, switchRole(call, role)),
      done: (home) => ({ to: afterSignIn(query, home) }),
    }),
  })),

  openPage("/sign-out", ({ session, ...deps }, { c }) => ({
    title: "Sign out",
    form: action({
      submit: "Sign out",
      async run() {
        if (session) await logOut({ ...deps, session });
        sessionCookie.clear(c);
      },
      done: () => ({ message: "You are signed out.", to: "/sign-in" }),
    }),
  })),
];
