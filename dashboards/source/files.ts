import { fleet } from './fleet.ts';
import { host } from './host.ts';

/** The text of each file in dashboards/, by its name. */
export function dashboardFiles(): Record<string, string> {
  const files = Object.entries({ fleet, host }).map(([name, builder]) => {
    const board = builder.build();
    const panels = board.panels?.map((panel, index) => ({ ...panel, id: index + 1 }));
    return [`${name}.json`, `${JSON.stringify({ ...board, panels }, null, 2)}\n`];
  });
  return Object.fromEntries(files);
}
