import * as z from "zod";
import type { Platform } from "../../platform/platform.ts";
import { CommaList, Secret } from "../../platform/settings.ts";
import type { CardProvider } from "./provider.ts";
import { stripeProvider } from "./stripe.ts";

const StripeKey = (mode: string) =>
  z
    .string()
    .trim()
    .regex(new RegExp(`^[sr]k_${mode}_\\w+$`), `must start with sk_${mode}_ or rk_${mode}_`)
    .optional();

/** Each key is held to its mode, so a sandbox cannot move real money, nor a test card pay a real invoice. */
export const CardSettings = z.object({
  STRIPE_KEY: StripeKey("live"),
  STRIPE_TEST_KEY: StripeKey("test"),
  STRIPE_WEBHOOK_SECRET: CommaList(Secret).optional(),
  /** Only a port, so that no setting can send a key to another machine. */
  STRIPE_STAND_IN_PORT: z.coerce.number("must be a port").int().min(1).max(65_535).optional(),
});

export interface CardDeps extends Platform {
  settings: z.output<typeof CardSettings>;
}

const keyFor = ({ settings }: Pick<CardDeps, "settings">, test: boolean) =>
  test ? settings.STRIPE_TEST_KEY : settings.STRIPE_KEY;

export const hasKeyFor = (deps: Pick<CardDeps, "settings">, test: boolean) => Boolean(keyFor(deps, test));
export const takesCards = (deps: CardDeps) => hasKeyFor(deps, false) || hasKeyFor(deps, true);

/** Undefined where there is no key for that mode. */
export function providerFor(deps: CardDeps, test: boolean): CardProvider | undefined {
  const key = keyFor(deps, test);
  return key ? stripeProvider(key, deps.fetch, deps.now, deps.settings.STRIPE_STAND_IN_PORT) : undefined;
}
