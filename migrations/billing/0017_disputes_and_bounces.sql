CREATE TABLE `bank_debit_marks` (
	`scope` text NOT NULL,
	`day` text NOT NULL,
	`amount` integer NOT NULL,
	`mark` text NOT NULL,
	PRIMARY KEY(`scope`, `day`, `mark`)
);
--> statement-breakpoint
ALTER TABLE `payments` ADD `posted_on` text;