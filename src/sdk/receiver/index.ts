export { createReceiver, type Receiver, type ReceiverOptions } from "./accept/receiver.ts";
export type { Identity, SignedRequest, Source } from "./accept/source.ts";
export { sources } from "./accept/sources.ts";
export type {
  Arrival,
  EventKey,
  InboxPage,
  InboxRecord,
  InboxStats,
  InboxStatus,
  ListQuery,
  Logger,
  Offered,
  Outcome,
  Progress,
} from "./events.ts";
export { CursorError } from "./events.ts";
export type { Handler, Handlers, PageHandler, ReceivedEvent } from "./inbox/handlers.ts";
export { createInbox, type Inbox, type InboxOptions } from "./inbox/inbox.ts";
export { memoryInboxStore } from "./inbox/memory.ts";
export type { Change, InboxStore, Leased, Upcoming } from "./inbox/store.ts";
