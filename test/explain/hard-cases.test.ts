import { expect, test } from 'vitest';
import { BOOTED_AT, entry, jsonLines, read, syslog } from './read.ts';

const stepped = (seconds) => `System clock was stepped by ${seconds.toFixed(6)} seconds`;
const DULL = syslog(`10:00:00 app[1]: ${'x'.repeat(400)}`).repeat(3);

test.for(['a/', '.log', '`'])('a long line of "%s" takes no time to speak of', async (piece) => {
  expect((await read(`${piece.repeat(500_000)}!\n`)).outcome).toBe('unknown');
});
