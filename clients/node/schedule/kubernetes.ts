// A CronJob's schedule, which Kubernetes reads with robfig/cron.

/** The zone that a schedule names before its fields, and the rest of it. */
export function splitZone(schedule: string) {
  const [, zone = null, text = ''] = /^(?:(?:CRON_)?TZ=(\S+)\s+)?(.*)$/s.exec(schedule) ?? [];
  return { zone, text };
}

/** Five fields that mean in a crontab, and so in a ledger, what the given five mean in a CronJob. */
export function fromKubernetes(text: string): string {
  const fields = text.replaceAll('?', '*').split(/\s+/);
  for (const [index, all] of [[2, '1-31'] as const, [4, '0-6'] as const]) {
    const field = fields[index];
    // Either field of days will do, unless one has a "*" with no step. Cron goes by the first character.
    if (field) fields[index] = /\*(\/0*1)?(,|$)/.test(field) ? '*' : field.replaceAll('*', all);
  }
  // Its week ends on Saturday.
  if (fields[4]) fields[4] = fields[4].replace(/(?<=^|,)\w+(?=\/)/g, '$&-6').replace(/\b(0|SUN)-SUN\b/gi, '0-0');
  return fields.join(' ');
}
