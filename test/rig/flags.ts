const LISTS = ['--listen', '--witness'];

/** The command refuses a repeated flag. So of a helper's default and a test's own flag, only the later is passed on. */
export function lastWins(words) {
  const flags = words.includes('--') ? words.slice(0, words.indexOf('--')) : words;
  const hasValue = (index) => /^--/.test(flags[index]) && !/^--/.test(flags[index + 1] ?? '--');
  const isReplaced = (index) =>
    hasValue(index) &&
    !LISTS.includes(flags[index]) &&
    flags.slice(index + 1).some((word) => word.split('=')[0] === flags[index]);
  return words.filter((_, index) => !isReplaced(index) && !isReplaced(index - 1));
}
