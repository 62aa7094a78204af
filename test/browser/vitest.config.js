import { defineConfig } from "vitest/config";

// Apart from the main config, so that `npm test` needs no browser.
export default defineConfig({
  test: {
    include: ["test/browser/*.test.ts"],
    setupFiles: ["test/node/setup.ts"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
