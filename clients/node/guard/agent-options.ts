import type { RequestOptions } from 'node:https';
import { BOOT_ID_HEADER, bootId } from '../../../base/boot-id.ts';
import { badOption, numberOption } from '../options.ts';
import { DEFAULT_URL, parseAgentUrl, URL_FORMS } from './agent-request.ts';

export type RequestFor = (route: '/healthz' | '/watch') => RequestOptions;

/** Checks the options that say how the agent is asked. */
export function requestsFor(options: Partial<Record<'url' | 'token' | 'ca' | 'maxErrorMs', unknown>>): RequestFor {
  const { url = process.env.CLOCKWARDEN_URL || DEFAULT_URL, token, ca, maxErrorMs } = options;
  const place = typeof url === 'string' ? parseAgentUrl(url) : null;
  if (!place) throw badOption('url', URL_FORMS, url);
  if (token !== undefined && !(typeof token === 'string' && /^[!-~]+$/.test(token.trim()))) {
    throw badOption('token', 'one word of ASCII', token);
  }
  if (ca !== undefined && typeof ca !== 'string' && !(ca instanceof Uint8Array)) throw badOption('ca', 'PEM text', ca);
  const query = maxErrorMs === undefined ? '' : `?maxErrorMs=${numberOption('maxErrorMs', maxErrorMs, 0.001, 1e12)}`;
  return (route) => {
    // Read each time: a process that is restored from a checkpoint wakes up on another host.
    const boot = bootId();
    return {
      ...place,
      path: `${place.path}${route}${query}`,
      headers: { ...(token && { authorization: `Bearer ${token.trim()}` }), ...(boot && { [BOOT_ID_HEADER]: boot }) },
      ...(ca && { ca: Buffer.from(ca) }),
    };
  };
}
