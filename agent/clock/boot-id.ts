import { randomUUID } from 'node:crypto';
import { bootId } from '../../base/boot-id.ts';

/** In the journal's spelling. Where the kernel gives none, each run counts as a boot, and trusts no saved instant. */
export const readBootId = (): string => (bootId() ?? randomUUID()).replaceAll('-', '');
