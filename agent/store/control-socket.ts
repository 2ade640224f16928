// What `clockwarden override` and the agent say over the state folder's socket: one line of JSON each way.
import type { Socket } from 'node:net';
import * as v from 'valibot';
import { lineSplitter } from '../../base/process/lines.ts';
import { parseJson } from './parse-json.ts';

/** An override that nobody remembers is a disabled guard. */
const LONGEST_OVERRIDE_HOURS = 24;
export const LONGEST_OVERRIDE = `${LONGEST_OVERRIDE_HOURS}h`;
export const LONGEST_NOTE = 200;
const DEADLINE_MS = 5000;

const OverrideRequestSchema = v.object({
  mode: v.picklist(['safe', 'unsafe', 'off', 'accept']),
  note: v.optional(v.pipe(v.string(), v.maxLength(LONGEST_NOTE))),
  forMs: v.pipe(v.number(), v.minValue(0), v.maxValue(LONGEST_OVERRIDE_HOURS * 3600_000)),
});
const ReceiptSchema = v.object({
  /** Whether it would outlive a restart of the agent. */
  saved: v.boolean(),
  runId: v.string(),
  /** Where this agent's /healthz can be asked without a token. */
  url: v.nullable(v.string()),
});
export type OverrideRequest = v.InferOutput<typeof OverrideRequestSchema>;
export type Receipt = v.InferOutput<typeof ReceiptSchema>;

function receive<Value>(socket: Socket, schema: v.GenericSchema<unknown, Value>): Promise<Value | Error> {
  return new Promise((resolve) => {
    const overlong = () => void socket.destroy();
    socket.on('data', lineSplitter(4096, { line: (line) => resolve(parseJson(schema, line)), overlong }));
    socket.on('error', resolve);
    socket.on('close', () => resolve(new Error('no answer came')));
    socket.setTimeout(DEADLINE_MS, () => socket.destroy());
  });
}

/** The agent speaks first. A frozen one then gets no request that it would carry out, unannounced, when it thaws. */
export async function serveOverride(
  socket: Socket,
  carryOut: (request: OverrideRequest) => Promise<Receipt>,
): Promise<void> {
  const received = receive(socket, OverrideRequestSchema);
  socket.write('{}\n');
  const request = await received;
  if (request instanceof Error) socket.destroy();
  else socket.end(`${JSON.stringify(await carryOut(request))}\n`);
}

export async function requestOverride(socket: Socket, request: OverrideRequest): Promise<Receipt | Error> {
  const greeting = await receive(socket, v.object({}));
  if (greeting instanceof Error) return greeting;
  socket.write(`${JSON.stringify(request)}\n`);
  return receive(socket, ReceiptSchema).finally(() => socket.destroy());
}
