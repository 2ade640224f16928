import { findProgram, PROGRAM_NAMES } from '../../scripts/programs.ts';

export default function setup(project) {
  const programs = {};
  for (const name of PROGRAM_NAMES) {
    try {
      programs[name] = findProgram(name);
    } catch (error) {
      if (process.env.CI) throw error;
      console.warn(`${error.message}\nThe tests that need it will not run.`);
    }
  }
  project.provide('programs', programs);
}
