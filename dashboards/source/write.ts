import { writeFiles } from '../../scripts/write-files.ts';
import { dashboardFiles } from './files.ts';

writeFiles('dashboards', dashboardFiles());
