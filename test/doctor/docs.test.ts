// docs/doctor.md against the catalogues, both ways.
import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { createProgram } from '../../agent/cli/program.ts';
import { DOCTOR_CODES } from '../../agent/diagnose/doctor/catalogue.ts';
import { ROOT } from '../rig/root.ts';
import { test } from '../rig/test.ts';
import { diagnoseHost } from './patient.ts';

const rowsUnder = (heading) => {
  const sections = readFileSync(`${ROOT}docs/doctor.md`, 'utf8').split(/^## /m);
  const section = sections.find((text) => text.startsWith(`${heading}\n`));
  return [...section.matchAll(/^\| `([^`]+)` \| ([^|]*) \|/gm)].map(([, name, second]) => [name, second]);
};

test('the page lists every code with its severities, and no other', () => {
  expect(rowsUnder('Findings')).toEqual(Object.entries(DOCTOR_CODES).map(([code, all]) => [code, all.join(' or ')]));
});

test('the page lists every flag and every field, and no other', async ({ rig }) => {
  const { options } = createProgram().commands.find((command) => command.name() === 'doctor');
  expect(rowsUnder('Flags').map(([name]) => name)).toEqual(options.map(({ long }) => long));
  expect(rowsUnder('JSON').map(([name]) => name)).toEqual(Object.keys(await diagnoseHost(rig)));
});
