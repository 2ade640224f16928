import { UsageError } from '../../../base/errors.ts';
import { linesOf } from './lines.ts';

const MOST_BLOCKS = 50;

/** Each fenced block, with the text before it blanked, so that its lines and offsets are those of the file. */
export function fencedBlocks(text: string): { line: number; text: string }[] {
  const blocks: { line: number; start: number; end: number }[] = [];
  let fence = '';
  for (const { whole, number, end } of /```|~~~/.test(text) ? linesOf(text) : []) {
    const [, marks = '', info] = /^ {0,3}(`{3,}|~{3,})([^`]*)$/.exec(whole) ?? [];
    const open = fence ? blocks.at(-1) : undefined;
    if (open && marks.startsWith(fence) && !info?.trim()) fence = '';
    else if (open) open.end = end;
    else if (marks) {
      fence = marks;
      blocks.push({ line: number, start: end, end });
    }
  }
  if (blocks.length > MOST_BLOCKS) throw new UsageError(`a file has at most ${MOST_BLOCKS} fenced blocks`);
  const blanked = (end: number) => text.slice(0, end).replace(/[^\r\n]+/g, ({ length }) => ' '.repeat(length));
  return blocks.map(({ line, start, end }) => ({ line, text: blanked(start) + text.slice(start, end) }));
}
