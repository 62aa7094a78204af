import type { Env, Hono } from "hono";
import type { Child } from "hono/jsx";
import { Button, Card, Facts } from "./components.tsx";
import { Layout, mountAssets, sendPage } from "./layout.tsx";

// The parts of OpenAPI that the reference shows.
interface Schema {
  $ref?: string;
  type?: string | string[];
  format?: string;
  description?: string;
  enum?: unknown[];
  default?: unknown;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
}
type Content = Record<string, { schema?: Schema }>;
interface Operation {
  operationId: string;
  summary: string;
  description?: string;
  tags: string[];
  security: Record<string, unknown>[];
  parameters?: { name: string; in: string; required?: boolean; description?: string; schema: Schema }[];
  requestBody?: { content: Content };
  responses: Record<string, { description: string; content: Content }>;
}
interface ApiDocument {
  info: { title: string; description: string };
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema>; securitySchemes: Record<string, { description: string }> };
}

const slug = (name: string) => name.toLowerCase().replaceAll(/\W+/g, "-");

/** Descriptions mark code with backticks, and use nothing else of Markdown. */
const prose = (text = "") => text.split("`").map((part, i) => (i % 2 ? <code>{part}</code> : part));

function typeOf({ $ref, type = "any", format, enum: values, items, ...schema }: Schema): Child {
  const name = $ref?.split("/").at(-1);
  if (name) return <a href={`#schema-${name}`}>{name}</a>;
  if (values) return values.map((value) => JSON.stringify(value)).join(" | ");
  if (items) return <>array of {typeOf(items)}</>;
  const parts = schema.anyOf ?? schema.oneOf ?? schema.allOf;
  if (parts) return parts.map((part, i) => [i > 0 && (schema.allOf ? " and " : " | "), typeOf(part)]);
  return [type].flat().join(" | ") + (format ? ` (${format})` : "");
}

/** `marksRequired` suits what is sent. In an answer, nearly everything is always there. */
function Properties({ schema, marksRequired }: { schema: Schema; marksRequired?: boolean }) {
  const inner = schema.items ?? schema.allOf?.find(({ properties }) => properties) ?? schema;
  if (!inner.properties) return null;
  return (
    <dl class="properties">
      {Object.entries(inner.properties).map(([name, property]) => (
        <div>
          <dt>
            <code>{name}</code> <small>{typeOf(property)}</small>{" "}
            {marksRequired && inner.required?.includes(name) && <small class="fault">required</small>}
          </dt>
          <dd>
            {prose(property.description)}{" "}
            {property.default !== undefined && prose(`Default: \`${JSON.stringify(property.default)}\`.`)}
            <Properties schema={property} marksRequired={marksRequired} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

const Body = ({ title, content, sent }: { title: string; content: Content; sent?: boolean }) => (
  <>
    {Object.entries(content).map(([mediaType, { schema }]) => (
      <>
        <h3>
          {title} <small>{[mediaType, schema && [", ", typeOf(schema)]]}</small>
        </h3>
        {schema && <Properties schema={schema} marksRequired={sent} />}
      </>
    ))}
  </>
);

function Route({ method, path, operation }: { method: string; path: string; operation: Operation }) {
  const { parameters = [], requestBody, responses, security } = operation;
  const answers = Object.entries(responses).filter(([status]) => status !== "default");
  const parametersIn = (place: string, title: string) => {
    const here = parameters.filter((parameter) => parameter.in === place);
    const properties = here.map(({ name, description, schema }) => [name, { description, ...schema }]);
    const required = here.filter(({ required }) => required).map(({ name }) => name);
    const schema = { properties: Object.fromEntries(properties), required };
    return here.length > 0 && [<h3>{title}</h3>, <Properties schema={schema} marksRequired />];
  };
  return (
    <details class="route">
      <summary>
        <span class={`method ${method}`}>{method}</span>
        <code>{path}</code>
        <span>{prose(operation.summary)}</span>
      </summary>
      <div id={operation.operationId}>
        <p>
          {prose(`Credential: \`${security.flatMap(Object.keys).join() || "none"}\`. ${operation.description ?? ""}`)}
        </p>
        {parametersIn("query", "Query")}
        {parametersIn("header", "Headers")}
        {requestBody && <Body title="Request" content={requestBody.content} sent />}
        {answers.map(([status, { description, content }]) =>
          Number(status) < 400 ? (
            <Body title={`Answer ${status}`} content={content} />
          ) : (
            <h3>
              Refusal {status} <small>{prose(description)}</small>
            </h3>
          ),
        )}
      </div>
    </details>
  );
}

function Reference({ document: { info, paths, components }, home }: { document: ApiDocument; home: string }) {
  const routes = Object.entries(paths).flatMap(([path, operations]) =>
    Object.entries(operations).map(([method, operation]) => ({ method, path, operation })),
  );
  const groups = [...Map.groupBy(routes, ({ operation }) => operation.tags.join())];
  const sections = ["Credentials", ...groups.map(([tag]) => tag), "Schemas"];
  // The query makes each link load the page afresh, which is what closes a phone's menu.
  const nav = sections.map((label) => ({ label, href: `?${slug(label)}#${slug(label)}` }));
  const credentials = Object.entries(components.securitySchemes).map(([name, { description }]) => [
    name,
    prose(description),
  ]);
  const actions = <Button href="/openapi.json">OpenAPI document</Button>;
  const titled = (label: string) => <span id={slug(label)}>{label}</span>;
  return (
    <Layout
      frame={{ product: "API", home, timeZone: "UTC", nav }}
      heading={{ title: `${info.title} API`, lead: info.description, actions }}
      path=""
    >
      <Card title={titled("Credentials")}>
        <p>
          Send one as <code>Authorization: Bearer …</code>. Any refusal is a <a href="#schema-Problem">Problem</a>, with
          a stable <code>code</code>.
        </p>
        <Facts of={Object.fromEntries(credentials)} />
      </Card>
      {groups.map(([tag, members]) => (
        <Card title={titled(tag)}>
          {members.map((route) => (
            <Route {...route} />
          ))}
        </Card>
      ))}
      <Card title={titled("Schemas")}>
        {Object.entries(components.schemas).map(([name, schema]) => (
          <details class="route">
            <summary>
              <code>{name}</code>
              <span>{prose(schema.description)}</span>
            </summary>
            <div id={`schema-${name}`}>
              {schema.allOf && <p>{typeOf(schema)}</p>}
              <Properties schema={schema} marksRequired={name.startsWith("New")} />
            </div>
          </details>
        ))}
      </Card>
    </Layout>
  );
}

/** Serves the stylesheet, and `/docs`, which is drawn once from the app's own `/openapi.json`. */
export function mountReferenceAndAssets<E extends Env>(app: Hono<E>, home: string) {
  mountAssets(app);
  let html: string | undefined;
  app.get("/docs", async (c) => {
    if (!html) {
      const document: ApiDocument = await (await app.request("/openapi.json", {}, c.env)).json();
      html = await (<Reference document={document} home={home} />).toString();
    }
    return sendPage(c, html);
  });
}
