import { DurableObject } from "cloudflare:workers";

export default { fetch: () => new Response(null, { status: 404 }), scheduled() {} };
export class InboxObject extends DurableObject {}
export class EntitlementObject extends DurableObject {}
