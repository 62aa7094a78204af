import { getEmail, listEmails } from "../../billing/notices/read.ts";
import type { EmailRecord } from "../../sdk/contract/accounts/emails.ts";
import { Badge, Card, Empty, Facts, Named, Time } from "../../ui/components.tsx";
import { humanize } from "../../ui/format.ts";
import { pageOf, Table } from "../../ui/table.tsx";
import { adminPage, at } from "../auth.ts";

export const emailName = ({ subject, kind }: EmailRecord) => subject ?? humanize(kind);

const paragraph = (text: string) => <p>{text.split("\n").map((line, i) => [i > 0 && <br />, line])}</p>;

export const emailPages = [
  adminPage(
    "/emails",
    async (call, { query }) => ({
      title: "Emails",
      lead: call.settings.EMAIL_FROM ? undefined : "Nothing is sent until EMAIL_FROM is set.",
      body: (
        <Card>
          <Table
            rows={await listEmails(call, pageOf(query))}
            columns={{
              Email: (email) => (
                <Named href={at("emails", email.id)} name={emailName(email)}>
                  {email.to}
                </Named>
              ),
              Status: ({ status }) => <Badge status={status} />,
              Note: ({ note }) => note,
              Queued: ({ created_at }) => <Time at={created_at} />,
            }}
            empty={
              <Empty icon="mail" title="No emails yet">
                A customer with an email address gets invoices, reminders and receipts.
              </Empty>
            }
          />
        </Card>
      ),
    }),
    { filters: ["mode"] },
  ),

  adminPage("/emails/:id", async (call, { params }) => {
    const email = await getEmail(call, params.id);
    const { status, text, next_try_at, finished_at } = email;
    return {
      title: emailName(email),
      badges: [<Badge status={status} />],
      lead: status === "previewed" ? `This was not sent. ${email.note}` : (email.note ?? undefined),
      back: { href: at("customers", email.customer_id), label: "Customer" },
      body: (
        <div class="columns">
          {text && (
            <Card title={status === "waiting" ? "As it would read now" : "Text"}>
              {text.split("\n\n").map(paragraph)}
            </Card>
          )}
          <Card title="Details">
            <Facts
              of={{
                To: email.to,
                Attached: email.attachments.join(", "),
                Queued: <Time at={email.created_at} />,
                Tries: String(email.attempts),
                "Next try": next_try_at && <Time at={next_try_at} />,
                [humanize(status)]: finished_at && <Time at={finished_at} />,
              }}
            />
          </Card>
        </div>
      ),
    };
  }),
];
