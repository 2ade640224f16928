// npm run replay: a recording on standard input, and a line of JSON for each poll on standard output.
import { text } from 'node:stream/consumers';
import { replay } from './replay.ts';

const [host, ...frames] = (await text(process.stdin))
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));
console.log(
  replay(host, frames)
    .map((answer) => JSON.stringify(answer))
    .join('\n'),
);
