import { POWERS_IN_WORDS } from "../identity/access.ts";
import type { Call } from "../identity/call.ts";
import { createKey, getKey, listKeys, revokeKey, rotateKey } from "../identity/keys.ts";
import { type ApiKey, KeyRotation, NewKey, ROLES, type Role, SCOPES, type Scope } from "../sdk/contract/apps.ts";
import { Badge, Button, Card, Empty, Named, Time } from "../ui/components.tsx";
import { humanize } from "../ui/format.ts";
import type { Fields } from "../ui/forms/fields.tsx";
import { overlapField } from "../ui/forms/fields.tsx";
import { action, type Outcome } from "../ui/forms/form.tsx";
import { pageOf, Table } from "../ui/table.tsx";
import { adminPage, at } from "./auth.ts";
import { appChoices } from "./parts.tsx";

const KEYS = { href: at("keys"), label: "Keys" };

export const showKey = ({ api_key }: { api_key: string }): Outcome => ({
  message: "Copy the new key now. It is not shown again.",
  secret: api_key,
});

/** The weakest comes first, and so is the one that is chosen. */
const choicesOf = (names: readonly (Role | Scope)[]) =>
  names.map((name): [string, string] => [name, `${humanize(name)}: may ${POWERS_IN_WORDS[name]}`]);

const newKey = (call: Call, fields: Fields) =>
  action({
    fields: { name: { label: "Name", hint: "Who or what holds it." }, ...fields },
    schema: NewKey,
    submit: "Create key",
    run: (key) => createKey(call, key),
    done: showKey,
  });

export const keyPages = [
  adminPage(
    "/keys",
    async (call, { query }) => {
      const [keys, apps] = await Promise.all([listKeys(call, pageOf(query)), appChoices(call)]);
      const appNames = new Map(apps);
      const works = ({ revoked_at }: ApiKey) => !revoked_at || Date.parse(revoked_at) > call.now();
      function statusOf(key: ApiKey) {
        if (!key.revoked_at || !works(key)) return <Badge status={works(key) ? "active" : "revoked"} />;
        return (
          <Badge status="expiring">
            Until <Time at={key.revoked_at} />
          </Badge>
        );
      }
      return {
        title: "Keys",
        lead: "Give each person a key of their own, so that the audit trail names them.",
        actions: [
          <Button href={at("keys", "new")} primary>
            New key
          </Button>,
          <Button href={at("keys", "new-for-app")}>New key for an app</Button>,
        ],
        body: (
          <Card>
            <Table
              rows={keys}
              columns={{
                Key: ({ name, hint }) => <Named name={name}>Ends in {hint}</Named>,
                "Acts as": ({ app_id }) =>
                  app_id ? <bdi>{appNames.get(app_id) ?? app_id}</bdi> : <strong>Admin</strong>,
                Powers: ({ role, scope }) => humanize(role ?? (scope === "full" ? "everything" : `${scope} only`)),
                Status: statusOf,
                Created: ({ created_at }) => <Time at={created_at} />,
              }}
              actions={(key) => [
                !key.revoked_at && <Button href={at("keys", key.id, "rotate")}>Rotate</Button>,
                works(key) && <Button href={at("keys", key.id, "revoke")}>Revoke</Button>,
              ]}
              empty={
                <Empty icon="key" title="No named keys yet">
                  You are using ADMIN_KEY. Create a named key for everyday work, and keep that one somewhere safe.
                </Empty>
              }
            />
          </Card>
        ),
      };
    },
    { filters: [] },
  ),

  adminPage("/keys/new", (call) => ({
    title: "New key",
    lead: "An admin key, for a person or a script. It reaches every app.",
    back: KEYS,
    form: newKey(call, { role: { label: "Role", options: choicesOf(ROLES) } }),
  })),

  adminPage("/keys/new-for-app", async (call) => ({
    title: "New key for an app",
    back: KEYS,
    form: newKey(call, {
      app_id: { label: "App", options: await appChoices(call) },
      scope: { label: "Scope", options: choicesOf(SCOPES) },
    }),
  })),

  adminPage("/keys/:id/rotate", async (call, { params: { id } }) => ({
    title: `Rotate the key of ${(await getKey(call, id)).name}`,
    lead: "You get a new key with the same name and rights.",
    back: KEYS,
    form: action({
      fields: { overlap_seconds: overlapField },
      schema: KeyRotation,
      submit: "Rotate key",
      run: ({ overlap_seconds }) => rotateKey(call, id, overlap_seconds),
      done: showKey,
    }),
  })),

  adminPage("/keys/:id/revoke", async (call, { params: { id } }) => ({
    title: `Revoke the key of ${(await getKey(call, id)).name}`,
    lead: "It stops working within 5 seconds, and whoever signed in with it is signed out.",
    back: KEYS,
    form: action({ submit: "Revoke key", danger: true, run: () => revokeKey(call, id), done: "The key is revoked." }),
  })),
];
