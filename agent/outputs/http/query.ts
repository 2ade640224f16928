import { printable } from '../../../base/text/printable.ts';

class BadQuery extends Error {
  readonly statusCode = 400;
}

export interface Parameter {
  readonly pattern: RegExp;
  readonly least: number;
  readonly most: number;
  /** For the message of a refusal. */
  readonly expected: string;
}

/** An unknown name is refused too: a misspelt limit would otherwise be judged by the looser default. */
export function readQuery<Name extends string>(
  query: unknown,
  parameters: Readonly<Record<Name, Parameter>>,
): Partial<Record<Name, number>> {
  const values: Partial<Record<Name, number>> = {};
  for (const [name, text] of new URLSearchParams((query as { text?: string }).text)) {
    if (!Object.hasOwn(parameters, name)) {
      throw new BadQuery(`unknown parameter "${printable(name, 40)}"; use ${Object.keys(parameters).join(' or ')}`);
    }
    const { pattern, least, most, expected } = parameters[name as Name];
    const value = !(name in values) && pattern.test(text) ? Number(text) : Number.NaN;
    if (!(value >= least && value <= most)) throw new BadQuery(`${name} must be given once, as ${expected}`);
    values[name as Name] = value;
  }
  return values;
}
