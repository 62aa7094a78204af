-- Moves format 1's books, which held money as JSON on invoices and customers, onto dated movements.
-- SQL cannot know TIME_ZONE, so a void, write-off or reversal that was stored as an instant gets its day in UTC.
CREATE TABLE `old_invoices` AS SELECT *,
  (SELECT coalesce(sum(value->>'amount'), 0) FROM json_each(payments)) AS paid,
  (SELECT coalesce(sum(value->>'amount'), 0) FROM json_each(credit_notes)) AS credited,
  (SELECT coalesce(sum(value->>'amount'), 0) FROM json_each(lines) WHERE value->>'kind' = 'tax') AS tax
FROM `invoices`;
--> statement-breakpoint
CREATE INDEX `old_invoices_by_id` ON `old_invoices` (`id`);
--> statement-breakpoint
CREATE INDEX `old_invoices_by_fine_for` ON `old_invoices` (`fine_for`);
--> statement-breakpoint
DROP TABLE `invoices`;
--> statement-breakpoint
CREATE TABLE `invoices` (
	`seq` integer PRIMARY KEY NOT NULL,
	`id` text NOT NULL,
	`app_id` text NOT NULL,
	`customer_id` text NOT NULL,
	`scope` text NOT NULL,
	`prefix` text NOT NULL,
	`number` integer,
	`test` integer NOT NULL,
	`external_ref` text NOT NULL,
	`subscription_id` text,
	`kind` text NOT NULL,
	`fine_for` text,
	`recharge_for` text,
	`replaces` text,
	`currency` text NOT NULL,
	`lines` text NOT NULL,
	`total` integer NOT NULL,
	`brought_forward` integer NOT NULL,
	`period_id` text,
	`period_start` text,
	`period_end` text,
	`rate` integer NOT NULL,
	`given_back` text,
	`issued_on` text NOT NULL,
	`owed_from` text NOT NULL,
	`tolerance` integer NOT NULL,
	`terms` text,
	`seller` text NOT NULL,
	`buyer` text NOT NULL,
	`created_at` integer NOT NULL,
	`status` text NOT NULL,
	`paid` integer NOT NULL,
	`credited` integer NOT NULL,
	`written_off` integer NOT NULL,
	`balance` integer NOT NULL,
	`withdrawn` integer NOT NULL,
	`due_on` text NOT NULL,
	`fine` text,
	`reminded_at` integer NOT NULL,
	`hold` text,
	FOREIGN KEY (`customer_id`) REFERENCES `customers`(`id`) ON UPDATE no action ON DELETE no action,
	CONSTRAINT "balance_in_range" CHECK(balance between 0 and total),
	CONSTRAINT "invoice_adds_up" CHECK(status = 'void' or total = paid + credited + written_off + balance)
);
--> statement-breakpoint
CREATE UNIQUE INDEX `invoices_id_unique` ON `invoices` (`id`);
--> statement-breakpoint
CREATE UNIQUE INDEX `invoices_by_number` ON `invoices` (`scope`,`prefix`,`number`);
--> statement-breakpoint
CREATE INDEX `invoices_by_app` ON `invoices` (`app_id`);
--> statement-breakpoint
CREATE INDEX `invoices_by_app_status` ON `invoices` (`app_id`,`status`);
--> statement-breakpoint
CREATE INDEX `invoices_by_status` ON `invoices` (`status`);
--> statement-breakpoint
CREATE INDEX `invoices_by_customer` ON `invoices` (`customer_id`);
--> statement-breakpoint
CREATE INDEX `invoices_by_customer_status` ON `invoices` (`customer_id`,`status`);
--> statement-breakpoint
CREATE INDEX `invoices_by_period` ON `invoices` (`period_id`) WHERE period_id is not null;
--> statement-breakpoint
CREATE INDEX `invoices_by_fine_for` ON `invoices` (`fine_for`) WHERE fine_for is not null;
--> statement-breakpoint
CREATE TABLE `credit_notes` (
	`seq` integer PRIMARY KEY NOT NULL,
	`id` text NOT NULL,
	`app_id` text NOT NULL,
	`customer_id` text NOT NULL,
	`scope` text NOT NULL,
	`prefix` text NOT NULL,
	`number` integer,
	`invoice_id` text NOT NULL,
	`voids` integer NOT NULL,
	`amount` integer NOT NULL,
	`tax` integer NOT NULL,
	`reason` text NOT NULL,
	`issued_on` text NOT NULL,
	`created_at` integer NOT NULL,
	FOREIGN KEY (`customer_id`) REFERENCES `customers`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE UNIQUE INDEX `credit_notes_id_unique` ON `credit_notes` (`id`);
--> statement-breakpoint
CREATE UNIQUE INDEX `credit_notes_by_number` ON `credit_notes` (`scope`,`prefix`,`number`);
--> statement-breakpoint
CREATE INDEX `credit_notes_by_app` ON `credit_notes` (`app_id`);
--> statement-breakpoint
CREATE INDEX `credit_notes_by_customer` ON `credit_notes` (`customer_id`);
--> statement-breakpoint
CREATE INDEX `credit_notes_by_invoice` ON `credit_notes` (`invoice_id`);
--> statement-breakpoint
CREATE TABLE `movements` (
	`seq` integer PRIMARY KEY NOT NULL,
	`app_id` text NOT NULL,
	`customer_id` text NOT NULL,
	`kind` text NOT NULL,
	`dated` text NOT NULL,
	`currency` text NOT NULL,
	`amount` integer NOT NULL,
	`tax` integer DEFAULT 0 NOT NULL,
	`invoice_id` text,
	`payment_id` text,
	`credit_note_id` text,
	`refund_id` text,
	`created_at` integer NOT NULL,
	FOREIGN KEY (`customer_id`) REFERENCES `customers`(`id`) ON UPDATE no action ON DELETE no action,
	CONSTRAINT "movement_is_positive" CHECK(amount > 0)
);
--> statement-breakpoint
CREATE INDEX `movements_by_customer` ON `movements` (`customer_id`);
--> statement-breakpoint
CREATE INDEX `movements_by_invoice` ON `movements` (`invoice_id`) WHERE invoice_id is not null;
--> statement-breakpoint
CREATE INDEX `movements_by_payment` ON `movements` (`payment_id`) WHERE payment_id is not null;
--> statement-breakpoint
CREATE TABLE `refunds` (
	`seq` integer PRIMARY KEY NOT NULL,
	`id` text NOT NULL,
	`app_id` text NOT NULL,
	`customer_id` text NOT NULL,
	`reference` text NOT NULL,
	`reference_key` text,
	`reversed_at` integer,
	`reversal_reason` text,
	`external_ref` text NOT NULL,
	`amount` integer NOT NULL,
	`currency` text NOT NULL,
	`reason` text NOT NULL,
	`sent_on` text NOT NULL,
	`created_at` integer NOT NULL,
	FOREIGN KEY (`customer_id`) REFERENCES `customers`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE UNIQUE INDEX `refunds_id_unique` ON `refunds` (`id`);
--> statement-breakpoint
CREATE UNIQUE INDEX `refunds_reference_key_unique` ON `refunds` (`reference_key`);
--> statement-breakpoint
CREATE INDEX `refunds_by_app` ON `refunds` (`app_id`);
--> statement-breakpoint
CREATE INDEX `refunds_by_customer` ON `refunds` (`customer_id`);
--> statement-breakpoint
CREATE TABLE `billing_terms` (
	`version` integer PRIMARY KEY NOT NULL,
	`since` integer NOT NULL,
	`terms` text NOT NULL
);
--> statement-breakpoint
ALTER TABLE `apps` ADD `fines_switched_at` text DEFAULT '[]' NOT NULL;
--> statement-breakpoint
ALTER TABLE `plans` ADD `earlier_prices` text DEFAULT '[]' NOT NULL;
--> statement-breakpoint
ALTER TABLE `subscriptions` ADD `period_id` text DEFAULT '' NOT NULL;
--> statement-breakpoint
ALTER TABLE `subscriptions` ADD `last_change` text;
--> statement-breakpoint
ALTER TABLE `customers` ADD `currency_chosen` integer DEFAULT false NOT NULL;
--> statement-breakpoint
ALTER TABLE `payments` ADD `invoice_id` text;
--> statement-breakpoint
ALTER TABLE `payments` ADD `duplicate_of` text;
--> statement-breakpoint
ALTER TABLE `payments` ADD `unspent` integer DEFAULT 0 NOT NULL;
--> statement-breakpoint
ALTER TABLE `payments` ADD `refunded` integer DEFAULT 0 NOT NULL;
--> statement-breakpoint
CREATE INDEX `payments_by_day` ON `payments` (`customer_id`,`received_on`);
--> statement-breakpoint
CREATE INDEX `payments_unspent` ON `payments` (`customer_id`) WHERE unspent > 0;
--> statement-breakpoint
CREATE INDEX `payments_in_doubt` ON `payments` (`duplicate_of`) WHERE duplicate_of is not null;
--> statement-breakpoint
-- Every number stays. The live app that has counted highest carries the shared series on, and the others' series end.
-- A fine's percentage is in its line, after "Late fine: ". What was paid on or after the default fine day, and was not
-- fined, is not fined now.
INSERT INTO `invoices` (seq, id, app_id, customer_id, scope, prefix, number, test, external_ref, subscription_id, kind,
  fine_for, currency, lines, total, brought_forward, period_id, period_start, period_end, rate, issued_on, owed_from,
  tolerance, seller, buyer, created_at, status, paid, credited, written_off, balance, withdrawn, due_on, fine,
  reminded_at, hold)
SELECT i.seq, i.id, i.app_id, i.customer_id,
  iif(i.app_id = (SELECT app_id FROM old_invoices WHERE app_id IN (SELECT id FROM apps WHERE NOT sandbox)
    ORDER BY number DESC LIMIT 1), 'live', i.app_id),
  '', i.number, a.sandbox, i.external_ref, i.subscription_id, i.kind, i.fine_for, i.currency, i.lines, i.total, 0,
  s.id, i.period_start, i.period_end,
  CASE WHEN s.id IS NULL THEN 0 ELSE coalesce(
    (SELECT value->>'amount' FROM json_each(i.lines) WHERE value->>'kind' = 'plan'),
    cast(round((i.total - i.tax) * (s.rate->>'days') / (julianday(i.period_end) - julianday(i.period_start))) AS integer)
  ) END,
  i.issued_on, i.issued_on, 0, i.seller, i.buyer, i.created_at,
  iif(i.status = 'paid' AND i.total > 0 AND i.credited = i.total, 'credited', i.status),
  i.paid, i.credited, iif(i.status = 'uncollectible', i.total - i.credited - i.paid, 0), i.balance, 0, i.due_on,
  CASE
    WHEN f.id IS NOT NULL THEN json_object('on', f.issued_on, 'percent', cast(substr(f.lines->>'$[0].description', 12) AS real))
    WHEN i.fine_decided OR (i.status <> 'open' AND EXISTS (SELECT 1 FROM json_each(i.payments) WHERE value->>'received_on' >= date(i.due_on, '+3 days')))
      THEN json_object('on', i.due_on, 'percent', 0)
  END,
  i.reminded_at,
  iif(i.hold IS NULL, NULL, json_object('until', i.hold->>'until', 'limit', i.hold->>'until'))
FROM old_invoices i JOIN apps a ON a.id = i.app_id
LEFT JOIN subscriptions s ON s.id = i.subscription_id AND s.period_end = i.period_end AND s.period_start <= i.period_start
LEFT JOIN old_invoices f ON f.fine_for = i.id;
--> statement-breakpoint
-- What a fine lost to money that came in time was taken by the rules. The rest of what it lost was a person's doing.
UPDATE `invoices` SET withdrawn = max(0, min(
  iif(status = 'void', total, credited),
  total - (SELECT (
      2 * (o.total - o.credited - (SELECT coalesce(sum(value->>'amount'), 0) FROM json_each(o.payments) WHERE value->>'received_on' < invoices.issued_on))
      * cast(round(1000 * cast(substr(invoices.lines->>'$[0].description', 12) AS real)) AS integer) + 100000
    ) / 200000 FROM old_invoices o WHERE o.id = invoices.fine_for)))
WHERE kind = 'fine';
--> statement-breakpoint
UPDATE `subscriptions` SET period_id = id, rate = iif(rate IS NULL, NULL, (
  SELECT json_object('plan', p.code, 'name', p.name, 'interval', p.interval,
    'amount', subscriptions.rate->>'amount', 'tax_percent', subscriptions.rate->>'tax_percent',
    'prepaid', iif(EXISTS (SELECT 1 FROM invoices i WHERE i.period_id = subscriptions.id AND instr(i.lines, '"kind":"plan"')), 0,
      max(0, (subscriptions.rate->>'amount') - (SELECT coalesce(sum(i.rate), 0) FROM invoices i WHERE i.period_id = subscriptions.id))),
    'from', coalesce((SELECT max(i.period_start) FROM invoices i WHERE i.period_id = subscriptions.id), subscriptions.period_start),
    'until', subscriptions.period_end)
  FROM plans p WHERE p.code = subscriptions.plan));
--> statement-breakpoint
-- An upgrade's part of the rate was worked back from rounded lines, so the last invoice takes up the difference.
UPDATE `invoices` SET rate = rate + gap.amount FROM (
  SELECT max(i.seq) AS seq, (s.rate->>'amount') - (s.rate->>'prepaid') - sum(i.rate) AS amount
  FROM subscriptions s JOIN invoices i ON i.period_id = s.id GROUP BY s.id
) gap WHERE invoices.seq = gap.seq AND gap.amount <> 0;
--> statement-breakpoint
-- An upgrade's unused time rests on the invoice before it. A tax line's percentage comes after "Tax at ".
UPDATE `invoices` SET given_back = (
  SELECT json_object('period_id', coalesce(k.period_id, ''), 'until', k.period_end,
    'tax_percent', coalesce((SELECT cast(substr(value->>'description', 8) AS real) FROM json_each(k.lines) WHERE value->>'kind' = 'tax'), 0),
    'parts', json_array(json_object('invoice_id', k.id, 'rate', k.rate, 'amount', cast(round(
      iif(k.status = 'void', 0, k.total - k.credited - k.written_off) * (julianday(k.period_end) - julianday(invoices.period_start))
        / (julianday(k.period_end) - julianday(k.period_start))) AS integer))))
  FROM invoices k WHERE k.customer_id = invoices.customer_id AND k.subscription_id = invoices.subscription_id
    AND k.seq < invoices.seq AND k.period_end > invoices.period_start ORDER BY k.seq DESC LIMIT 1
) WHERE instr(lines, '"kind":"unused_time"');
--> statement-breakpoint
INSERT INTO `credit_notes` (id, app_id, customer_id, scope, prefix, number, invoice_id, voids, amount, tax, reason, issued_on, created_at)
SELECT id, app_id, customer_id, scope, 'CN-', row_number() OVER (PARTITION BY scope ORDER BY issued_on, id), invoice_id, false,
  amount, tax, reason, issued_on, max(created_at, 1000 * unixepoch(issued_on))
FROM (
  SELECT n.value->>'id' AS id, i.app_id, i.customer_id, iif(a.sandbox, a.id, 'live') AS scope, i.id AS invoice_id,
    n.value->>'amount' AS amount, n.value->>'tax' AS tax, n.value->>'reason' AS reason, n.value->>'issued_on' AS issued_on, i.created_at
  FROM old_invoices i JOIN apps a ON a.id = i.app_id, json_each(i.credit_notes) n
) ORDER BY issued_on, id;
--> statement-breakpoint
INSERT INTO `movements` (app_id, customer_id, kind, dated, currency, amount, tax, invoice_id, payment_id, credit_note_id, created_at)
SELECT app_id, customer_id, 'invoice', issued_on, currency, total, tax, id, NULL, NULL, created_at FROM old_invoices WHERE total > 0
UNION ALL
SELECT app_id, customer_id, 'payment', received_on, currency, amount, 0, NULL, id, NULL, created_at FROM payments
UNION ALL
SELECT app_id, customer_id, 'reversal', max(received_on, date(reversed_at / 1000, 'unixepoch')), currency, amount, 0, NULL, id, NULL, reversed_at
FROM payments WHERE reversed_at IS NOT NULL
UNION ALL
SELECT n.app_id, n.customer_id, 'credit_note', n.issued_on, i.currency, n.amount, n.tax, i.id, NULL, n.id, n.created_at
FROM credit_notes n JOIN invoices i ON i.id = n.invoice_id;
--> statement-breakpoint
INSERT INTO `movements` (app_id, customer_id, kind, dated, currency, amount, invoice_id, payment_id, created_at)
SELECT i.app_id, i.customer_id, 'allocation', max(i.issued_on, p.received_on), i.currency, part.value->>'amount', i.id, p.id, max(i.created_at, p.created_at)
FROM old_invoices i, json_each(i.payments) part JOIN payments p ON p.id = part.value->>'payment_id' ORDER BY i.seq, part.key;
--> statement-breakpoint
-- A fine that a payment took away has no entry of its own in the audit trail, only that payment's events.
INSERT INTO `movements` (app_id, customer_id, kind, dated, currency, amount, tax, invoice_id, created_at)
SELECT app_id, customer_id, iif(status = 'void', 'void', 'write_off'), max(issued_on, date(closed_at / 1000, 'unixepoch')), currency,
  total - credited - paid,
  iif(status = 'void', tax - (SELECT coalesce(sum(value->>'tax'), 0) FROM json_each(credit_notes)), 0), id, closed_at
FROM (
  SELECT i.*, coalesce(
    (SELECT min(c.at) FROM account_changes c WHERE c.customer_id = i.customer_id AND c.subject IN (i.id, i.fine_for)
      AND c.action = iif(i.status = 'void', 'invoice.voided', 'invoice.written_off')),
    (SELECT min(c.at) FROM account_changes c WHERE c.customer_id = i.customer_id AND c.at >= i.created_at AND instr(c.events, 'invoice.voided')),
    i.created_at) AS closed_at
  FROM old_invoices i WHERE status IN ('void', 'uncollectible') AND total - credited - paid > 0
);
--> statement-breakpoint
DROP TABLE `old_invoices`;
--> statement-breakpoint
UPDATE `payments` SET unspent = held.amount
FROM (SELECT part.value->>'payment_id' AS id, sum(part.value->>'amount') AS amount FROM customers, json_each(credit) part GROUP BY 1) held
WHERE payments.id = held.id;
--> statement-breakpoint
ALTER TABLE `customers` DROP COLUMN `credit`;
--> statement-breakpoint
ALTER TABLE `customers` ADD `chased` integer DEFAULT 0 NOT NULL;
--> statement-breakpoint
ALTER TABLE `customers` ADD `credit` integer DEFAULT 0 NOT NULL;
--> statement-breakpoint
-- Only money with no plan before it took the default currency, which is MVR unless it was set.
UPDATE `customers` SET
  chased = (SELECT coalesce(sum(balance), 0) FROM invoices WHERE customer_id = customers.id AND kind = 'subscription'),
  credit = (SELECT coalesce(sum(unspent), 0) FROM payments WHERE customer_id = customers.id),
  currency_chosen = currency IS NOT NULL AND (currency <> 'MVR' OR NOT (
    EXISTS (SELECT 1 FROM payments WHERE customer_id = customers.id) OR EXISTS (SELECT 1 FROM slips WHERE customer_id = customers.id)));
--> statement-breakpoint
-- The stored keys are in NFKC and upper case already. This drops spaces and Unicode's default ignorable code points,
-- and makes every dash a hyphen, as foldReference does.
CREATE TABLE `new_keys` AS
WITH RECURSIVE folding(seq, folded, rest) AS (
  SELECT seq, substr(reference_key, 1, instr(reference_key, ' ')), replace(substr(reference_key, instr(reference_key, ' ')), ' ', '')
  FROM payments WHERE reference_key IS NOT NULL
  UNION ALL
  SELECT seq, folded || CASE
      WHEN unicode(rest) BETWEEN 0x2010 AND 0x2015 OR unicode(rest) = 0x2212 THEN '-'
      WHEN unicode(rest) IN (0xAD, 0x34F, 0x61C, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x3164, 0xFEFF, 0xFFA0)
        OR unicode(rest) BETWEEN 0x180B AND 0x180F OR unicode(rest) BETWEEN 0x200B AND 0x200F
        OR unicode(rest) BETWEEN 0x202A AND 0x202E OR unicode(rest) BETWEEN 0x2060 AND 0x206F
        OR unicode(rest) BETWEEN 0xFE00 AND 0xFE0F OR unicode(rest) BETWEEN 0xFFF0 AND 0xFFF8
        OR unicode(rest) BETWEEN 0x1BCA0 AND 0x1BCA3 OR unicode(rest) BETWEEN 0x1D173 AND 0x1D17A
        OR unicode(rest) BETWEEN 0xE0000 AND 0xE0FFF THEN ''
      ELSE substr(rest, 1, 1)
    END, substr(rest, 2)
  FROM folding WHERE rest GLOB '*[^!-~]*'
)
SELECT seq, folded || rest AS folded, min(seq) OVER (PARTITION BY folded || rest) AS first_seq FROM folding WHERE rest NOT GLOB '*[^!-~]*';
--> statement-breakpoint
UPDATE `payments` SET reference_key = NULL;
--> statement-breakpoint
-- Payments whose references are now the same all stay, and each later one is marked for a person to look at.
UPDATE `payments` SET
  reference_key = iif(k.seq = k.first_seq, k.folded, k.folded || ' ' || id),
  duplicate_of = iif(k.seq = k.first_seq, NULL, (SELECT id FROM payments earlier WHERE earlier.seq = k.first_seq))
FROM new_keys k WHERE payments.seq = k.seq;
--> statement-breakpoint
DROP TABLE `new_keys`;
