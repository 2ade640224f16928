import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/clients/{java,python,go}/**'],
    globalSetup: ['test/rig/setup.ts'],
    // Tests wait for conditions, so these limits only end one that has failed.
    testTimeout: 120_000,
    hookTimeout: 60_000,
    // Live tests spend most of their time waiting for chronyd's next poll.
    maxWorkers: 3,
    maxConcurrency: 3,
    chaiConfig: { truncateThreshold: 400 },
  },
});
