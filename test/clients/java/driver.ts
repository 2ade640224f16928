import { inject } from 'vitest';
import { PASSWORD } from '../../rig/sql.ts';
import { drive } from '../../spec/driver.ts';

/** For the quickest start. */
export const QUICK = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-Xmx256m'];

export function startJava(rig, args, { flags = [], env = {}, classpath = inject('classpath') } = {}) {
  // Without the second, libfaketime makes every timed wait of a JVM spin.
  const environment = { ...process.env, FAKETIME_FORCE_MONOTONIC_FIX: '0', LC_ALL: 'C.UTF-8', ...env };
  return rig.start('java', [...QUICK, ...flags, '-cp', classpath, ...args], { env: environment });
}

/** A JVM that runs Driver.java. */
export const startDriver = (rig, options?) => drive(startJava(rig, ['clockwarden.Driver'], options));

export function jdbcUrl(url, driver = url.startsWith('mysql') ? 'mariadb' : 'postgresql') {
  const { host, pathname } = new URL(url);
  return `jdbc:${driver}://${host}${pathname}`;
}

export const dataSourceFlags = (url) => [
  `--spring.datasource.url=${jdbcUrl(url)}`,
  '--spring.datasource.username=admin',
  `--spring.datasource.password=${PASSWORD}`,
];

/** The numbers after a word, in each line that a process has begun with it. */
export const printed = ({ stdout }, word) =>
  [...stdout.matchAll(new RegExp(`^${word} (.*)\n`, 'gm'))].map(([, rest]) => rest.split(' ').map(Number));

export const logOf = ({ stdout, stderr }) => stdout + stderr;

/** In order, each as its words: "abandoned, succeeded". */
export const outcomesOf = ({ stdout }, job) =>
  [...stdout.matchAll(new RegExp(`^outcome ${job} \\[(.*)]`, 'gm'))].map(([, words]) => words);

export const slotsRunBy = (...processes) => processes.flatMap((each) => printed(each, 'ran').map(([slotMs]) => slotMs));

export const everyMs = (stepMs, firstMs, lastMs) =>
  Array.from({ length: (lastMs - firstMs) / stepMs + 1 }, (_, index) => firstMs + index * stepMs);
