/** Text from outside as one bounded line that cannot steer a terminal. */
export function printable(text: string, maxLength = 300): string {
  const line = text
    .slice(0, maxLength)
    .replace(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]+/gu, ' ')
    .trim();
  return text.length > maxLength ? `${line}...` : line;
}
