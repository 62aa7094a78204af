ALTER TABLE `bank_transfer_parts` ADD `typed_on` text;--> statement-breakpoint
ALTER TABLE `invoices` ADD `card_since` text;--> statement-breakpoint
ALTER TABLE `payments` ADD `kind` text DEFAULT 'received' NOT NULL;