// A program and a browser whose every request is a timed step, named after its method and the shape of its path.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { DomUtils, parseDocument } from "htmlparser2";
import { noteForms } from "./coverage.js";

const ID =
  /\b[a-z]{2,4}_[\w-]{20,}|dlv_\d+|\b[\dA-Z]{26}\b|(?<=^\/portal\/(?!sign)|\/coupons\/(?!new)|\/plans\/(?!new)|after=|on=|from=|to=|token=|&id=)[^/&?]+/g;
export const shapeOf = (path) => path.replaceAll(ID, "{}");

const SLIP = readFileSync("src/cli/local/sample-slip.png");
export const newSlip = () => new File([SLIP, randomUUID()], "slip.png");

export function formOf(values) {
  const form = new FormData();
  for (const [name, value] of Object.entries(values)) form.set(name, value);
  return form;
}

async function answerOf(url, init) {
  const response = await fetch(url, { ...init, redirect: "manual" });
  const text = await response.text();
  if (response.status < 400) return { headers: response.headers, text };
  const said = text.replace(/.*<main/s, "<").replaceAll(/<[^>]*>/g, " ");
  throw new Error(`${init.method} ${url} answered ${response.status}: ${said.slice(0, 500)}`);
}

/** Gives a function for each method. A body is JSON, unless it is a form. */
export function programOf(time, origin, key) {
  const sender = (method) => async (path, values) => {
    const isForm = values instanceof FormData;
    const headers = { authorization: `Bearer ${key}`, ...(!isForm && { "content-type": "application/json" }) };
    const body = isForm ? values : JSON.stringify(values);
    const { text } = await time(`${method} ${shapeOf(path)}`, () => answerOf(origin + path, { method, headers, body }));
    return text && JSON.parse(text);
  };
  return Object.fromEntries(["get", "post", "put", "patch", "delete"].map((it) => [it, sender(it.toUpperCase())]));
}

/** What the page's form would send as it was drawn, with a new word in each field that must not be blank. */
function valuesIn(html) {
  const form = DomUtils.findOne(({ attribs }) => attribs.class === "form", parseDocument(html).children);
  const controls = DomUtils.findAll(
    ({ attribs }) => attribs.name && !/submit/.test(attribs.type),
    form?.children ?? [],
  );
  const drawnIn = ({ name, attribs, children }) => {
    if (attribs.type === "checkbox") return "checked" in attribs ? "on" : "";
    if (attribs.type === "file") return newSlip();
    if (name === "select") return (children.find((it) => "selected" in it.attribs) ?? children[0]).attribs.value;
    return (
      attribs.value || DomUtils.textContent(children) || ("required" in attribs ? `a${randomUUID().slice(-12)}` : "")
    );
  };
  return Object.fromEntries(controls.map((control) => [control.attribs.name, drawnIn(control)]));
}

export function browserOf(time, origin) {
  const cookies = new Map();
  async function request(method, path, body) {
    const cookie = [...cookies.values()].join("; ");
    const { headers, text } = await time(`${method} ${shapeOf(path)}`, () =>
      answerOf(origin + path, { method, body, headers: { origin, cookie } }),
    );
    for (const line of headers.getSetCookie()) cookies.set(line.split("=")[0], line.split(";")[0]);
    noteForms(origin, text);
    return { html: text, to: headers.get("location") };
  }
  const open = (path) => request("GET", path);

  /** Sends a page's form, and again where it first shows its effect. Gives the address that it leads to. */
  async function submit(path, typed) {
    let { html } = await open(path);
    const drawn = valuesIn(html);
    for (let sendings = 0; sendings < 2; sendings++) {
      const answer = await request(
        "POST",
        path,
        formOf({ _once: randomUUID(), ...drawn, ...valuesIn(html), ...typed }),
      );
      if (answer.to) return answer.to;
      ({ html } = answer);
    }
    throw new Error(`The form at ${path} was not taken`);
  }
  return { open, submit };
}

export async function consoleOf(time, { billing_url, admin_key }) {
  const { open, submit } = browserOf(time, billing_url);
  await submit("/console/sign-in", { key: admin_key });
  return { open: (path) => open(`/console/${path}`), submit: (path, typed) => submit(`/console/${path}`, typed) };
}

export async function portalOf(time, { billing_url, app }, wanted) {
  const { pathname, search } = new URL((await app.portalLinks.create(wanted)).url);
  const browser = browserOf(time, billing_url);
  await browser.open(pathname + search);
  return { ...browser, home: pathname };
}
