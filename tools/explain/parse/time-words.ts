// Every message that we read, or that we would show as unread, has one of these in it or in its sender's name, in any
// case. Nearly all lines of a log have none. Words are cut where their last four letters are rare.

const OF_DAEMONS = [
  'chrony|ntp|ptp4l|phc2sys|timesyncd|timedated|time has b|step ti|adjust ti|network ti|tsc unst|PM: su|PM: hib',
  '-sleep|INJOFFS|type=1332|linux v|wallBef|"health"|"tracking"|no associa|sys_peer|spike_d|panic_|leapsec',
  'no consen|sys offs|phc offs',
];
const OF_APPLICATIONS = [
  't yet |valid yet|yetval|yet_val|jwt no|jwt earl|used bef|disparit|too far ah|radical|local pa',
  'timestamp should b|gossip|: steppi|timesy',
];
const OF_TROUBLE = [
  'cloc|skew|drift|jump|backw|warp|in the futu|of sy|ynchro|unsy|system ti|time cha|time diff|time offs',
  'time step|time is o|time is ah|time is beh|time is wr|time was s|time was c|time was a|time sy',
];
/** The end of a colour, which may split a word. */
const COLOURS = '\x1b[m|\x1b[0m';
/** The end of chronyd's own stamp, as in a container's log. */
const SECONDS = Array.from({ length: 60 }, (_, second) => `:${`${second}`.padStart(2, '0')}Z `);
const WORDS = [
  ...[...OF_DAEMONS, ...OF_APPLICATIONS, ...OF_TROUBLE, COLOURS].flatMap((words) => words.split('|')),
  ...SECONDS,
];

// One regular expression for them all is several times as slow. This table finds the last four letters of a word by five
// bits of each, which also folds their case.
const withLetter = (last: number, code: number): number => ((last << 5) | (code & 31)) & 0xf_ffff;
const ENDINGS = new Uint8Array(1 << 20);
const BY_ENDING: string[][] = [[]];
for (const word of WORDS) {
  const ending = Buffer.from(word).reduce(withLetter, 0);
  const number = ENDINGS[ending] || BY_ENDING.push([]) - 1;
  BY_ENDING[number]?.push(word.toLowerCase());
  // Any letter may stand before a word of three.
  for (let before = 0; before < (word.length < 4 ? 32 : 1); before++) ENDINGS[ending | (before << 15)] = number;
}

const endsAt = (text: string, end: number, words: readonly string[] = []): boolean =>
  words.some((word) => text.slice(end - word.length, end).toLowerCase() === word);

/** Bytes are read faster than the letters of a string. */
const BYTES = Buffer.alloc(1 << 16);

export function mentionsTime(text: string, from = 0): boolean {
  const length = BYTES.write(text, 'latin1');
  const [bytes, endings] = [BYTES, ENDINGS];
  for (let index = from, last = 0; index < length; index++) {
    last = ((last << 5) | ((bytes[index] as number) & 31)) & 0xf_ffff;
    const number = endings[last] as number;
    if (number !== 0 && endsAt(text, index + 1, BY_ENDING[number])) return true;
  }
  return text.length > length;
}
