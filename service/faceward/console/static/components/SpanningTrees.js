// Two people's sets: a ball around each photo, joined by the minimum spanning tree.
import { html } from "../lib/ui.js";

function bounds(trees) {
  const reach = (axis, sign) =>
    Math.max(
      ...trees.flatMap(({ points, radius = 0 }) =>
        points.map((p) => sign * (p[axis] ?? 0) + radius),
      ),
    );
  const [left, top] = [-reach("x", -1), -reach("y", -1)];
  const [width, height] = [reach("x", 1) - left, reach("y", 1) - top];
  const margin = 0.05 * Math.max(width, height) || 1;
  return [left - margin, top - margin, width + 2 * margin, height + 2 * margin];
}

function Tree({ tree: { points, edges = [], radius = 0 }, whose, dot }) {
  const circles = (r) => points.map(({ x = 0, y = 0 }) => html`<circle cx=${x} cy=${y} r=${r} />`);
  const line = ({ first = 0, second = 0 }) => {
    const [a, b] = [points[first], points[second]];
    return html`<line x1=${a.x ?? 0} y1=${a.y ?? 0} x2=${b.x ?? 0} y2=${b.y ?? 0} />`;
  };
  return html`
    <g class=${whose}><g class="balls">${circles(radius)}</g>${edges.map(line)}${circles(dot)}</g>
  `;
}

export function SpanningTrees({ person, nearest, intersection }) {
  const box = bounds([person, nearest].filter(Boolean));
  const dot = Math.max(box[2], 2 * box[3]) / 130;
  return html`
    <svg
      class="trees"
      viewBox=${box.join(" ")}
      role="img"
      aria-label="The two people's spanning trees"
    >
      ${
        nearest &&
        html`<line class="gap" x1="0" y1="0" x2=${intersection.distance ?? 0} y2="0" />
          <${Tree} tree=${nearest} whose="other" dot=${dot} />`
      }
      <${Tree} tree=${person} whose="own" dot=${dot} />
    </svg>
  `;
}
