// As much of D-Bus as reads a property: one call at a time, little-endian. The libraries for Node 20 are several MiB.
import { on } from 'node:events';
import { connect, type Socket } from 'node:net';
import { Fault } from '../../../base/fault.ts';
import { printable } from '../../../base/text/printable.ts';

const DEADLINE_MS = 1000;
const MOST_BYTES = 64 * 1024;
const [METHOD_CALL, METHOD_RETURN, ERROR] = [1, 2, 3];
/** Else asking would start a daemon that the operator has stopped. */
const NO_AUTO_START = 2;

export interface BusObject {
  readonly name: string;
  readonly path: string;
  readonly interface: string;
}

const BUS: BusObject = {
  name: 'org.freedesktop.DBus',
  path: '/org/freedesktop/DBus',
  interface: 'org.freedesktop.DBus',
};

const roundUp = (length: number, unit: number): number => Math.ceil(length / unit) * unit;
const joined = (parts: readonly Buffer[], unit: number): Buffer =>
  parts.reduce(
    (whole, part) => Buffer.concat([Buffer.concat([whole], roundUp(whole.length, unit)), part]),
    Buffer.alloc(0),
  );
const numbers = (...values: number[]): Buffer => Buffer.from(new Uint32Array(values).buffer);
const text = (value: string): Buffer => Buffer.concat([numbers(value.length), Buffer.from(`${value}\0`)]);
const signature = (value: string): Buffer => Buffer.from([value.length, ...Buffer.from(`${value}\0`)]);

function encodeCall(target: BusObject, member: string, args: readonly string[], serial: number): Buffer {
  const field = (code: number, type: string, value: Buffer) => Buffer.concat([Buffer.of(code), signature(type), value]);
  const fields = joined(
    [
      field(1, 'o', text(target.path)),
      field(2, 's', text(target.interface)),
      field(3, 's', text(member)),
      field(6, 's', text(target.name)),
      field(8, 'g', signature('s'.repeat(args.length))),
    ],
    8,
  );
  const body = joined(args.map(text), 4);
  const head = Buffer.concat([
    Buffer.of(0x6c, METHOD_CALL, NO_AUTO_START, 1),
    numbers(body.length, serial, fields.length),
  ]);
  return joined([head, fields, body], 8);
}

export const readText = (body: Buffer, offset: number): string =>
  body.toString('utf8', offset + 4, offset + 4 + body.readUInt32LE(offset));

export class Bus {
  readonly #socket: Socket;
  readonly #chunks: AsyncIterator<Buffer[]>;
  readonly #greeted: Promise<unknown>;
  #unread = Buffer.alloc(0);
  #serial = 0;

  constructor(path: string) {
    this.#socket = connect(path);
    this.#chunks = on(this.#socket, 'data', { close: ['close'] });
    // The failure reaches the call that is waiting, or the next.
    this.#socket.on('error', () => {});
    this.#socket.write('\0AUTH EXTERNAL\r\nDATA\r\nBEGIN\r\n');
    this.#greeted = this.#inTime(this.#greet());
  }

  /** The body of the reply: the value's type, then the value. */
  async property(target: BusObject, name: string, type: string): Promise<Buffer> {
    await this.#greeted;
    const properties = { ...target, interface: 'org.freedesktop.DBus.Properties' };
    const body = await this.#inTime(this.#call(properties, 'Get', [target.interface, name]));
    if (!body.subarray(0, type.length + 2).equals(signature(type)))
      throw new Fault('malformed', `${name} is not of the type ${type}`);
    return body;
  }

  close(): void {
    this.#socket.destroy();
  }

  #inTime<Result>(work: Promise<Result>): Promise<Result> {
    const timer = setTimeout(() => this.#socket.destroy(new Error('no answer came')), DEADLINE_MS);
    return work.finally(() => clearTimeout(timer));
  }

  async #greet(): Promise<void> {
    while (!/^(OK|REJECTED|ERROR).*\r\n/m.test(this.#unread.toString('latin1'))) await this.#more();
    if (!this.#unread.includes('OK ')) throw new Fault('not_permitted', 'the bus refused this user');
    this.#unread = Buffer.alloc(0);
    // After a refusal, such as for too many connections, this one is of no use.
    await this.#call(BUS, 'Hello', []).catch(({ message }: Error) => Promise.reject(new Error(message)));
  }

  async #call(target: BusObject, member: string, args: readonly string[]): Promise<Buffer> {
    this.#socket.write(encodeCall(target, member, args, ++this.#serial));
    for (;;) {
      const head = await this.#take(16);
      await this.#take(roundUp(head.readUInt32LE(12), 8));
      const body = await this.#take(head.readUInt32LE(4));
      if (head[1] === METHOD_RETURN) return body;
      if (head[1] === ERROR) throw new BusError(printable(readText(body, 0), 120));
    }
  }

  async #take(length: number): Promise<Buffer> {
    while (this.#unread.length < length) await this.#more();
    const taken = this.#unread.subarray(0, length);
    this.#unread = this.#unread.subarray(length);
    return taken;
  }

  async #more(): Promise<void> {
    const { done, value } = await this.#chunks.next();
    if (done) throw new Error('the bus closed the connection');
    this.#unread = Buffer.concat([this.#unread, ...value]);
    if (this.#unread.length > MOST_BYTES) throw new Fault('malformed', 'a message is over 64 KiB');
  }
}

/** The bus works, and says no. */
export class BusError extends Error {}
