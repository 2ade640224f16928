import { createRequire } from 'node:module';

export const VERSION: string = createRequire(import.meta.url)('clockwarden/package.json').version;
