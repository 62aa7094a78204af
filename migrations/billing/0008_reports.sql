CREATE TABLE `day_sums` (
	`app_id` text NOT NULL,
	`topic` text NOT NULL,
	`dated` text NOT NULL,
	`currency` text NOT NULL,
	`kind` text NOT NULL,
	`tax_percent` real NOT NULL,
	`amount` integer NOT NULL,
	`tax` integer NOT NULL,
	`count` integer NOT NULL,
	PRIMARY KEY(`app_id`, `topic`, `dated`, `currency`, `kind`, `tax_percent`)
);
--> statement-breakpoint
CREATE TABLE `debt_spans` (
	`invoice_seq` integer NOT NULL,
	`since` text NOT NULL,
	`until` text NOT NULL,
	`reach` integer NOT NULL,
	`app_id` text NOT NULL,
	`customer_seq` integer NOT NULL,
	`currency` text NOT NULL,
	`due_on` text NOT NULL,
	`balance` integer NOT NULL,
	PRIMARY KEY(`invoice_seq`, `since`)
);
--> statement-breakpoint
CREATE INDEX `debt_spans_by_day` ON `debt_spans` (`app_id`,`reach`,`since`,`until`);--> statement-breakpoint
CREATE TABLE `mrr_changes` (
	`seq` integer PRIMARY KEY NOT NULL,
	`app_id` text NOT NULL,
	`customer_id` text NOT NULL,
	`kind` text NOT NULL,
	`dated` text NOT NULL,
	`currency` text NOT NULL,
	`amount` integer NOT NULL,
	FOREIGN KEY (`customer_id`) REFERENCES `customers`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE INDEX `mrr_changes_by_day` ON `mrr_changes` (`app_id`,`dated`);--> statement-breakpoint
CREATE INDEX `mrr_changes_by_customer` ON `mrr_changes` (`customer_id`);--> statement-breakpoint
ALTER TABLE `customers` ADD `mrr` integer;--> statement-breakpoint
CREATE INDEX `invoices_by_day` ON `invoices` (`app_id`,`issued_on`);--> statement-breakpoint
CREATE INDEX `movements_by_day` ON `movements` (`app_id`,`dated`);--> statement-breakpoint
CREATE INDEX `payments_by_app_day` ON `payments` (`app_id`,`received_on`);--> statement-breakpoint
CREATE INDEX `subscriptions_by_trial` ON `subscriptions` (`app_id`,`trial_end`) WHERE trial_end is not null;
--> statement-breakpoint
-- Earlier MRR is worked back from each period's plan line, the running rate, and the end of the subscription.
-- SQL cannot know TIME_ZONE. A suspension starts at midnight, so noon after it is on its day in UTC too.
WITH billed AS (
  SELECT s.seq AS subscription, s.customer_id, i.period_start AS dated, i.seq AS step,
    cast(round((line.value->>'amount') / iif(julianday(i.period_end) - julianday(i.period_start) > 300, 12.0, 1.0)) AS integer) AS value
  FROM invoices i JOIN subscriptions s ON s.id = i.subscription_id, json_each(i.lines) line
  WHERE line.value->>'kind' = 'plan' AND i.period_start < s.rate->>'from'
), points AS (
  SELECT subscription, customer_id, dated, step, value FROM billed
  UNION ALL
  -- Time that was paid for elsewhere has no invoice, and counts at the first price billed after it.
  SELECT s.seq, s.customer_id, date(s.created_at / 1000, 'unixepoch'), 0, earliest.value
  FROM (SELECT subscription, min(dated) AS dated, value FROM billed GROUP BY subscription) earliest
  JOIN subscriptions s ON s.seq = earliest.subscription
  WHERE s.trial_end IS NULL AND earliest.dated > date(s.created_at / 1000, 'unixepoch', '+1 day')
  UNION ALL
  SELECT seq, customer_id, rate->>'from', 1e15, cast(round((rate->>'amount') / iif(rate->>'interval' = 'year', 12.0, 1.0)) AS integer)
  FROM subscriptions WHERE rate IS NOT NULL
  UNION ALL
  SELECT s.seq, s.customer_id, max(s.rate->>'from', min(s.period_end, CASE
      WHEN s.canceled_at IS NULL AND s.rate->>'interval' = 'month' THEN s.period_end
      WHEN s.canceled_at IS NULL THEN date(coalesce(min(c.blocks_at, c.as_of), c.as_of) / 1000, 'unixepoch', '+12 hours')
      WHEN s.cancel_at_period_end THEN s.period_end
      ELSE date(s.canceled_at / 1000, 'unixepoch')
    END)), 2e15, 0
  FROM subscriptions s JOIN customers c ON c.id = s.customer_id
  WHERE s.rate IS NOT NULL AND (s.canceled_at IS NOT NULL OR (c.status = 'suspended' AND (s.rate->>'interval' <> 'month'
    OR (s.period_end <= date(c.as_of / 1000, 'unixepoch', '+12 hours')
      AND coalesce(c.due_at > 1000 * unixepoch(s.period_end, '+12 hours'), true)))))
), steps AS (
  SELECT *, max(dated) OVER history AS day, lag(value, 1, 0) OVER history AS was,
    max(value) OVER (history ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS peak
  FROM points WINDOW history AS (PARTITION BY customer_id ORDER BY subscription, dated, step)
)
INSERT INTO `mrr_changes` (app_id, customer_id, kind, dated, currency, amount)
SELECT c.app_id, c.id,
  CASE WHEN coalesce(peak, 0) = 0 THEN 'new' WHEN was = 0 THEN 'reactivation' WHEN value = 0 THEN 'churn'
    WHEN value > was THEN 'expansion' ELSE 'contraction' END,
  day, c.currency, value - was
FROM steps JOIN customers c ON c.id = steps.customer_id WHERE value <> was ORDER BY subscription, dated, step;
--> statement-breakpoint
UPDATE `customers` SET mrr = worth.amount
FROM (SELECT customer_id, sum(amount) AS amount FROM mrr_changes GROUP BY customer_id) worth WHERE customers.id = worth.customer_id;
