CREATE TABLE `api_keys` (
	`seq` integer PRIMARY KEY NOT NULL,
	`id` text NOT NULL,
	`app_id` text,
	`name` text NOT NULL,
	`hash` text NOT NULL,
	`hint` text NOT NULL,
	`created_at` integer NOT NULL,
	`revoked_at` integer,
	FOREIGN KEY (`app_id`) REFERENCES `apps`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE UNIQUE INDEX `api_keys_id_unique` ON `api_keys` (`id`);--> statement-breakpoint
CREATE UNIQUE INDEX `api_keys_hash_unique` ON `api_keys` (`hash`);--> statement-breakpoint
CREATE INDEX `api_keys_by_app` ON `api_keys` (`app_id`);--> statement-breakpoint
CREATE TABLE `apps` (
	`seq` integer PRIMARY KEY NOT NULL,
	`id` text NOT NULL,
	`name` text NOT NULL,
	`sandbox` integer NOT NULL,
	`fines_enabled` integer NOT NULL,
	`reminders_enabled` integer NOT NULL,
	`created_at` integer NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `apps_id_unique` ON `apps` (`id`);--> statement-breakpoint
CREATE TABLE `audit_entries` (
	`seq` integer PRIMARY KEY NOT NULL,
	`at` integer NOT NULL,
	`actor` text NOT NULL,
	`action` text NOT NULL,
	`subject` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `idempotency_keys` (
	`scope` text NOT NULL,
	`key` text NOT NULL,
	`fingerprint` text NOT NULL,
	`status` integer NOT NULL,
	`answer` text NOT NULL,
	`expires_at` integer NOT NULL,
	PRIMARY KEY(`scope`, `key`)
);
--> statement-breakpoint
CREATE INDEX `idempotency_keys_by_expiry` ON `idempotency_keys` (`expires_at`);--> statement-breakpoint
CREATE TABLE `account_changes` (
	`customer_id` text NOT NULL,
	`version` integer NOT NULL,
	`command_id` text NOT NULL,
	`at` integer NOT NULL,
	`actor` text NOT NULL,
	`action` text NOT NULL,
	`subject` text,
	`reason` text,
	`events` text NOT NULL,
	PRIMARY KEY(`customer_id`, `version`)
);
--> statement-breakpoint
CREATE UNIQUE INDEX `account_changes_command_id_unique` ON `account_changes` (`command_id`);--> statement-breakpoint
CREATE TABLE `customers` (
	`seq` integer PRIMARY KEY NOT NULL,
	`id` text NOT NULL,
	`app_id` text NOT NULL,
	`external_ref` text NOT NULL,
	`name` text NOT NULL,
	`email` text,
	`address` text,
	`tax_number` text,
	`currency` text,
	`subscription_id` text,
	`credit` text NOT NULL,
	`temporary_access` text,
	`slips_waiting` integer NOT NULL,
	`clock` integer,
	`version` integer NOT NULL,
	`as_of` integer NOT NULL,
	`created_at` integer NOT NULL,
	`status` text NOT NULL,
	`allowed` integer NOT NULL,
	`plan` text,
	`balance` integer NOT NULL,
	`valid_until` integer,
	`suspends_at` integer,
	`blocks_at` integer,
	`due_at` integer,
	FOREIGN KEY (`app_id`) REFERENCES `apps`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE UNIQUE INDEX `customers_id_unique` ON `customers` (`id`);--> statement-breakpoint
CREATE UNIQUE INDEX `customers_by_ref` ON `customers` (`app_id`,`external_ref`);--> statement-breakpoint
CREATE INDEX `customers_by_app` ON `customers` (`app_id`);--> statement-breakpoint
CREATE INDEX `customers_by_block` ON `customers` (`app_id`,`blocks_at`);--> statement-breakpoint
CREATE INDEX `customers_stopped` ON `customers` (`app_id`,`blocks_at`) WHERE clock is not null;--> statement-breakpoint
CREATE INDEX `customers_due` ON `customers` (`due_at`) WHERE due_at is not null;--> statement-breakpoint
CREATE TABLE `invoices` (
	`seq` integer PRIMARY KEY NOT NULL,
	`id` text NOT NULL,
	`app_id` text NOT NULL,
	`customer_id` text NOT NULL,
	`number` integer,
	`external_ref` text NOT NULL,
	`subscription_id` text NOT NULL,
	`kind` text NOT NULL,
	`fine_for` text,
	`currency` text NOT NULL,
	`lines` text NOT NULL,
	`total` integer NOT NULL,
	`period_start` text,
	`period_end` text,
	`issued_on` text NOT NULL,
	`seller` text NOT NULL,
	`buyer` text NOT NULL,
	`created_at` integer NOT NULL,
	`status` text NOT NULL,
	`balance` integer NOT NULL,
	`payments` text NOT NULL,
	`credit_notes` text NOT NULL,
	`due_on` text NOT NULL,
	`fine_decided` integer NOT NULL,
	`reminded_at` integer NOT NULL,
	`hold` text,
	FOREIGN KEY (`customer_id`) REFERENCES `customers`(`id`) ON UPDATE no action ON DELETE no action,
	CONSTRAINT "balance_in_range" CHECK(balance between 0 and total)
);
--> statement-breakpoint
CREATE UNIQUE INDEX `invoices_id_unique` ON `invoices` (`id`);--> statement-breakpoint
CREATE UNIQUE INDEX `invoices_by_number` ON `invoices` (`app_id`,`number`);--> statement-breakpoint
CREATE INDEX `invoices_by_app` ON `invoices` (`app_id`);--> statement-breakpoint
CREATE INDEX `invoices_by_app_status` ON `invoices` (`app_id`,`status`);--> statement-breakpoint
CREATE INDEX `invoices_by_status` ON `invoices` (`status`);--> statement-breakpoint
CREATE INDEX `invoices_by_customer` ON `invoices` (`customer_id`);--> statement-breakpoint
CREATE INDEX `invoices_by_customer_status` ON `invoices` (`customer_id`,`status`);--> statement-breakpoint
CREATE TABLE `payments` (
	`seq` integer PRIMARY KEY NOT NULL,
	`id` text NOT NULL,
	`app_id` text NOT NULL,
	`customer_id` text NOT NULL,
	`external_ref` text NOT NULL,
	`amount` integer NOT NULL,
	`currency` text NOT NULL,
	`reference` text NOT NULL,
	`reference_key` text,
	`received_on` text NOT NULL,
	`slip_id` text,
	`reversed_at` integer,
	`reversal_reason` text,
	`created_at` integer NOT NULL,
	FOREIGN KEY (`customer_id`) REFERENCES `customers`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE UNIQUE INDEX `payments_id_unique` ON `payments` (`id`);--> statement-breakpoint
CREATE UNIQUE INDEX `payments_reference_key_unique` ON `payments` (`reference_key`);--> statement-breakpoint
CREATE INDEX `payments_by_app` ON `payments` (`app_id`);--> statement-breakpoint
CREATE INDEX `payments_by_customer` ON `payments` (`customer_id`);--> statement-breakpoint
CREATE TABLE `plans` (
	`seq` integer PRIMARY KEY NOT NULL,
	`code` text NOT NULL,
	`name` text NOT NULL,
	`amount` integer NOT NULL,
	`currency` text NOT NULL,
	`interval` text NOT NULL,
	`trial_days` integer NOT NULL,
	`tax_percent` real NOT NULL,
	`features` text NOT NULL,
	`limits` text NOT NULL,
	`archived` integer NOT NULL,
	`created_at` integer NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `plans_code_unique` ON `plans` (`code`);--> statement-breakpoint
CREATE TABLE `search_terms` (
	`seq` integer PRIMARY KEY NOT NULL,
	`app_id` text NOT NULL,
	`customer_id` text NOT NULL,
	`term` text NOT NULL,
	FOREIGN KEY (`customer_id`) REFERENCES `customers`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE INDEX `search_terms_by_term` ON `search_terms` (`term`);--> statement-breakpoint
CREATE INDEX `search_terms_by_app` ON `search_terms` (`app_id`,`term`);--> statement-breakpoint
CREATE INDEX `search_terms_by_customer` ON `search_terms` (`customer_id`,`term`);--> statement-breakpoint
CREATE TABLE `slips` (
	`seq` integer PRIMARY KEY NOT NULL,
	`id` text NOT NULL,
	`app_id` text NOT NULL,
	`customer_id` text NOT NULL,
	`status` text NOT NULL,
	`amount` integer NOT NULL,
	`currency` text NOT NULL,
	`hash` text NOT NULL,
	`content_type` text NOT NULL,
	`size` integer NOT NULL,
	`payment_id` text,
	`reason` text,
	`reviewed_by` text,
	`reviewed_at` integer,
	`created_at` integer NOT NULL,
	FOREIGN KEY (`customer_id`) REFERENCES `customers`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE UNIQUE INDEX `slips_id_unique` ON `slips` (`id`);--> statement-breakpoint
CREATE INDEX `slips_by_app` ON `slips` (`app_id`);--> statement-breakpoint
CREATE INDEX `slips_by_app_status` ON `slips` (`app_id`,`status`);--> statement-breakpoint
CREATE INDEX `slips_by_status` ON `slips` (`status`);--> statement-breakpoint
CREATE INDEX `slips_by_customer` ON `slips` (`customer_id`);--> statement-breakpoint
CREATE INDEX `slips_by_customer_status` ON `slips` (`customer_id`,`status`);--> statement-breakpoint
CREATE INDEX `slips_by_hash` ON `slips` (`hash`);--> statement-breakpoint
CREATE TABLE `subscriptions` (
	`seq` integer PRIMARY KEY NOT NULL,
	`id` text NOT NULL,
	`app_id` text NOT NULL,
	`customer_id` text NOT NULL,
	`plan` text NOT NULL,
	`next_plan` text,
	`trial_end` text,
	`period_start` text NOT NULL,
	`period_end` text NOT NULL,
	`anchor_day` integer NOT NULL,
	`rate` text,
	`cancel_at_period_end` integer NOT NULL,
	`canceled_at` integer,
	`created_at` integer NOT NULL,
	FOREIGN KEY (`customer_id`) REFERENCES `customers`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE UNIQUE INDEX `subscriptions_id_unique` ON `subscriptions` (`id`);--> statement-breakpoint
CREATE INDEX `subscriptions_by_customer` ON `subscriptions` (`customer_id`);--> statement-breakpoint
CREATE TABLE `billing_totals` (
	`app_id` text NOT NULL,
	`currency` text NOT NULL,
	`outstanding` integer NOT NULL,
	`slips_waiting` integer NOT NULL,
	PRIMARY KEY(`app_id`, `currency`)
);
--> statement-breakpoint
CREATE TABLE `console_sessions` (
	`id` text PRIMARY KEY NOT NULL,
	`expires_at` integer NOT NULL
);
--> statement-breakpoint
CREATE INDEX `console_sessions_by_expiry` ON `console_sessions` (`expires_at`);--> statement-breakpoint
CREATE TABLE `marks` (
	`name` text PRIMARY KEY NOT NULL,
	`value` text NOT NULL,
	`updated_at` integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE `request_minutes` (
	`minute` integer PRIMARY KEY NOT NULL,
	`requests` integer NOT NULL,
	`errors` integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE `attempt_hours` (
	`hour` integer NOT NULL,
	`app_id` text NOT NULL,
	`succeeded` integer NOT NULL,
	`failed` integer NOT NULL,
	`latency_total_ms` integer NOT NULL,
	PRIMARY KEY(`hour`, `app_id`)
);
--> statement-breakpoint
CREATE TABLE `attempts` (
	`delivery_seq` integer NOT NULL,
	`number` integer NOT NULL,
	`attempted_at` integer NOT NULL,
	`response_code` integer,
	`response_body` text,
	`error` text,
	`latency_ms` integer NOT NULL,
	`next_retry_at` integer,
	PRIMARY KEY(`delivery_seq`, `number`)
);
--> statement-breakpoint
CREATE TABLE `deliveries` (
	`seq` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`event_seq` integer NOT NULL,
	`endpoint_seq` integer NOT NULL,
	`status` text DEFAULT 'pending' NOT NULL,
	`attempt_count` integer DEFAULT 0 NOT NULL,
	`rung` integer DEFAULT 0 NOT NULL,
	`next_retry_at` integer,
	`extra_attempts` integer DEFAULT 0 NOT NULL,
	`suspected_at` integer,
	`due_at` integer
);
--> statement-breakpoint
CREATE INDEX `deliveries_due` ON `deliveries` (`endpoint_seq`,`due_at`) WHERE due_at is not null;--> statement-breakpoint
CREATE INDEX `deliveries_by_event` ON `deliveries` (`event_seq`);--> statement-breakpoint
CREATE INDEX `deliveries_by_endpoint` ON `deliveries` (`endpoint_seq`);--> statement-breakpoint
CREATE INDEX `deliveries_given_up` ON `deliveries` (`endpoint_seq`,`status`) WHERE status in ('exhausted', 'canceled');--> statement-breakpoint
CREATE TABLE `endpoints` (
	`seq` integer PRIMARY KEY NOT NULL,
	`id` text NOT NULL,
	`app_id` text NOT NULL,
	`url` text NOT NULL,
	`description` text,
	`event_types` text,
	`scheme` text NOT NULL,
	`secrets` text NOT NULL,
	`headers` text NOT NULL,
	`header_names` text NOT NULL,
	`concurrency` integer NOT NULL,
	`rate_limit` integer,
	`shards` integer NOT NULL,
	`disabled_reason` text,
	`failing_since` integer,
	`failing_reported` integer DEFAULT false NOT NULL,
	`paused_until` integer,
	`catch_up_before` integer,
	`version` integer DEFAULT 0 NOT NULL,
	`created_at` integer NOT NULL,
	`deleted_at` integer,
	FOREIGN KEY (`app_id`) REFERENCES `apps`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE UNIQUE INDEX `endpoints_id_unique` ON `endpoints` (`id`);--> statement-breakpoint
CREATE INDEX `endpoints_by_app` ON `endpoints` (`app_id`,`deleted_at`);--> statement-breakpoint
CREATE TABLE `event_types` (
	`app_id` text NOT NULL,
	`type` text NOT NULL,
	`description` text NOT NULL,
	`schema` text,
	`example` text,
	PRIMARY KEY(`app_id`, `type`)
);
--> statement-breakpoint
CREATE TABLE `events` (
	`seq` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`id` text NOT NULL,
	`app_id` text NOT NULL,
	`type` text NOT NULL,
	`external_ref` text,
	`created_at` integer NOT NULL,
	`body` text NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `events_id_unique` ON `events` (`id`);--> statement-breakpoint
CREATE INDEX `events_by_app` ON `events` (`app_id`);--> statement-breakpoint
CREATE INDEX `events_by_customer` ON `events` (`app_id`,`external_ref`) WHERE external_ref is not null;