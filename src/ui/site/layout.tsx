import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import type { Context, Env, Hono } from "hono";
import type { Child, PropsWithChildren } from "hono/jsx";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Allows, Link } from "../components.tsx";
import { Post } from "../forms/form.tsx";
import { FAVICON, Icon, type IconName } from "../icons.tsx";
import { STYLES } from "./styles.ts";

/** The address changes with the content, so a browser may keep the stylesheet for good. */
const STYLESHEET = `/assets/doorbell.css?v=${bytesToHex(sha256(new TextEncoder().encode(STYLES))).slice(0, 12)}`;

/** No script runs at all, and nothing but a seller's logo is loaded from another host. */
const pageHeaders = (logo?: string) => ({
  "content-security-policy": `default-src 'none'; style-src 'self'; img-src 'self'${logo ? ` ${new URL(logo).origin}` : ""}; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'`,
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
});

/** More links than this do not fit a phone's tab bar, and fold into a menu. */
const MAX_TABS = 4;

export interface NavLink extends Link {
  icon?: IconName;
  /** Starts a group, under this heading. */
  group?: string;
  /** The start of more paths that belong to it. */
  also?: string | string[];
  unread?: number;
}

/** What surrounds a page. Without `nav`, the page stands alone, as signing in does. */
export interface Frame {
  product: string;
  /** Shown in place of Doorbell's own name and icon. */
  brand?: { name: string; logo?: string };
  home?: string;
  timeZone: string;
  nav?: NavLink[];
  account?: { name: string; detail: string; signOut: string };
  banner?: Child;
  /** By default, everything. */
  allows?: Allows;
}

export interface Heading {
  title: string;
  badges?: Child;
  lead?: Child;
  back?: Link;
  actions?: Child;
}

function Navigation({ links, path }: { links: NavLink[]; path: string }) {
  const current = links.findLast(({ href, also = href }) =>
    [href, also].flat().some((start) => `${path}/`.startsWith(`${start}/`)),
  );
  const folds = links.length > MAX_TABS;
  return (
    <>
      {folds && (
        <button type="button" class="button opener" popovertarget="sections">
          <Icon name="menu" /> Menu
        </button>
      )}
      <nav id="sections" aria-label="Sections" popover={folds ? "auto" : undefined}>
        {links.map((link) => (
          <>
            {link.group && <small>{link.group}</small>}
            <a href={link.href} aria-current={link === current ? "page" : undefined}>
              {link.icon && <Icon name={link.icon} />}
              {link.label}
              {!!link.unread && (
                <b class="unread" role="img" aria-label={`${link.unread} unread`}>
                  {link.unread > 99 ? "99+" : link.unread}
                </b>
              )}
            </a>
          </>
        ))}
      </nav>
    </>
  );
}

const Brand = ({ brand, product, home }: Frame) =>
  brand ? (
    <a class="brand seller" href={home}>
      {brand.logo && <img src={brand.logo} alt="" />}
      <bdi>{brand.name}</bdi>
    </a>
  ) : (
    <a class="brand" href={home}>
      <img src="/assets/icon.svg" alt="" />
      Doorbell <small>{product}</small>
    </a>
  );

const PageHeading = ({ title, badges, lead, back, actions }: Heading) => (
  <header class="heading">
    <div>
      {back && (
        <a class="back" href={back.href}>
          <Icon name="back" />
          <bdi>{back.label}</bdi>
        </a>
      )}
      <div class="title">
        <h1 dir="auto">{title}</h1>
        {badges}
      </div>
      {lead && <p>{lead}</p>}
    </div>
    {actions && <div class="actions">{actions}</div>}
  </header>
);

type LayoutProps = PropsWithChildren<{ frame: Frame; heading: Heading; path: string; notice?: Child }>;

export const Layout = ({ frame, heading, path, notice, children }: LayoutProps) => (
  <html lang="en">
    <head>
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <meta name="color-scheme" content="light dark" />
      <title>{`${heading.title} · ${frame.brand?.name ?? `Doorbell ${frame.product}`}`}</title>
      <link rel="stylesheet" href={STYLESHEET} />
      <link rel="icon" href={frame.brand?.logo ?? "/assets/icon.svg"} />
    </head>
    <body class={frame.nav ? "shell" : "alone"}>
      <a class="skip button" href="#main">
        Skip to content
      </a>
      <header class="side">
        <Brand {...frame} />
        {frame.nav && <Navigation links={frame.nav.filter(({ href }) => frame.allows?.(href) ?? true)} path={path} />}
        {frame.account && (
          <div class="account">
            <div class="named">
              <bdi>{frame.account.name}</bdi>
              <small>{frame.account.detail}</small>
            </div>
            <Post to={frame.account.signOut}>Sign out</Post>
          </div>
        )}
      </header>
      <main id="main">
        {frame.banner}
        <PageHeading {...heading} />
        {notice}
        {children}
        {frame.account && <footer>Times are in {frame.timeZone}.</footer>}
      </main>
    </body>
  </html>
);

/** Going Back to the answer of a form is a browser's error page, unless the browser was allowed to keep that answer. */
export const sendPage = (c: Context, html: string, status: ContentfulStatusCode = 200, logo?: string) =>
  c.html(`<!doctype html>${html}`, status, {
    ...pageHeaders(logo),
    "cache-control": c.req.method === "POST" ? "private, no-cache" : "no-store",
  });

export function mountAssets<E extends Env>(app: Hono<E>) {
  const headers = (type: string) => ({ "content-type": type, "cache-control": "public, max-age=31536000" });
  app.get("/assets/doorbell.css", (c) => c.body(STYLES, 200, headers("text/css; charset=utf-8")));
  app.get("/assets/icon.svg", (c) => c.body(FAVICON, 200, headers("image/svg+xml")));
}
