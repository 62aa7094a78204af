import { Badge, Button, Card, Empty, Named, Time } from "../../ui/components.tsx";
import type { Fields } from "../../ui/forms/fields.tsx";
import { action } from "../../ui/forms/form.tsx";
import { pageOf, Table } from "../../ui/table.tsx";
import {
  archiveProperty,
  canDelete,
  createProperty,
  deleteProperty,
  getProperty,
  listProperties,
  NewProperty,
  type Property,
  updateProperty,
} from "../lettings/properties.ts";
import { HOMES, landlordPage, userPage } from "./auth.ts";
import { leaseTable } from "./leases.tsx";
import { LettingTabs } from "./parts.tsx";
import { addOnce } from "./repeats.ts";

const back = { href: HOMES.landlord, label: "Properties" };
const linkTo = (id: string) => `/properties/view/${id}`;
const DELETED = { message: "The property is deleted.", to: back.href };

const fieldsOf = (property?: Property): Fields => ({
  name: { label: "Name", value: property?.name },
  address: { label: "Address", value: property?.address, optional: "clearable" },
});

// An id at the same depth as `new` would drop the whole Worker from Hono's fast router to its slow one.
export const propertyPages = [
  userPage(
    "/properties",
    async (call, { c, query }) => {
      if (call.session.role === "tenant") return c.redirect(HOMES.tenant, 303);
      return {
        title: "Properties",
        actions: (
          <Button href="/properties/new" primary>
            Add property
          </Button>
        ),
        body: [
          <LettingTabs current={back.href} />,
          <Card>
            <Table
              rows={await listProperties(call, pageOf(query))}
              columns={{
                Property: ({ id, name, address, archived }) => (
                  <Named name={name} href={linkTo(id)}>
                    {address && <bdi>{address}</bdi>} {archived && <Badge status="archived" />}
                  </Named>
                ),
                Added: ({ created_at }) => <Time at={created_at} />,
              }}
              empty={
                <Empty icon="home" title="No properties yet">
                  Add the first one that you let.
                </Empty>
              }
            />
          </Card>,
        ],
      };
    },
    { filters: [] },
  ),

  landlordPage("/properties/new", (call) => ({
    title: "Add a property",
    back,
    form: action({
      fields: fieldsOf(),
      schema: NewProperty,
      submit: "Add property",
      run: (details) => addOnce(call, () => createProperty(call, details)),
      done: ({ id }) => ({ message: "The property is added.", to: linkTo(id) }),
    }),
  })),

  landlordPage("/properties/view/:id", async (call, { query, params: { id } }) => {
    const [{ name, address, archived }, isDeletable] = await Promise.all([getProperty(call, id), canDelete(call, id)]);
    return {
      title: name,
      lead: address && <bdi>{address}</bdi>,
      back,
      badges: archived && <Badge status="archived" />,
      actions: [
        !archived && (
          <Button href={`/leases/new/${id}`} primary>
            Offer a lease
          </Button>
        ),
        <Button href={`/properties/edit/${id}`}>Edit</Button>,
        isDeletable ? (
          <Button href={`/properties/delete/${id}`}>Delete</Button>
        ) : (
          !archived && <Button href={`/properties/archive/${id}`}>Archive</Button>
        ),
      ],
      body: <Card title="Leases">{await leaseTable(call, query, id)}</Card>,
    };
  }),

  landlordPage("/properties/edit/:id", async (call, { params: { id } }) => {
    const property = await getProperty(call, id);
    return {
      title: "Edit this property",
      back: { href: linkTo(id), label: property.name },
      form: action({
        fields: fieldsOf(property),
        schema: NewProperty,
        edits: true,
        submit: "Save",
        run: (changes) => updateProperty(call, id, changes),
        done: "The property is saved.",
      }),
    };
  }),

  landlordPage(
    "/properties/delete/:id",
    async (call, { params: { id } }) => {
      const { name } = await getProperty(call, id);
      return {
        title: "Delete this property",
        lead: [<bdi>{name}</bdi>, " will be gone for good."],
        back: { href: linkTo(id), label: name },
        form: action({
          submit: "Delete property",
          danger: true,
          run: () => deleteProperty(call, id),
          done: () => DELETED,
        }),
      };
    },
    { ifGone: DELETED },
  ),

  landlordPage("/properties/archive/:id", async (call, { params: { id } }) => {
    const { name } = await getProperty(call, id);
    return {
      title: "Archive this property",
      lead: [
        <bdi>{name}</bdi>,
        " keeps its records, and cannot be let again, so its leases must have ended. It no longer counts towards your plan. If you pay by the property, lower the number under Billing afterwards.",
      ],
      back: { href: linkTo(id), label: name },
      form: action({
        submit: "Archive property",
        danger: true,
        run: () => archiveProperty(call, id),
        done: "The property is archived.",
      }),
    };
  }),
];
