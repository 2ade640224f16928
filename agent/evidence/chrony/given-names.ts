import { isIP } from 'node:net';
import type { Source, Transport } from './reports.ts';

/** Adds to each source the name by which the config knows it. chronyd is asked once for each address. */
export function withGivenNames(transport: Transport): (sources: readonly Source[]) => Promise<Source[]> {
  let known = new Map<string, string | undefined>();
  return async (sources) => {
    const names: typeof known = new Map();
    for (const { name } of sources.filter((source) => isIP(source.name))) {
      // chrony 3 has no such command.
      names.set(name, known.has(name) ? known.get(name) : await transport.givenName(name).catch(() => undefined));
    }
    known = names;
    return sources.map((source) => ({ ...source, givenName: names.get(source.name) }));
  };
}
