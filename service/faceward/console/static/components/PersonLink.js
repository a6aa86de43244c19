// A person's name and ID. <bdi> keeps a right-to-left name from reordering what is around it.
import { linkTo } from "../lib/routes.js";
import { html } from "../lib/ui.js";

export const PersonLink = ({ id, name }) => html`
  <a href=${linkTo("person", { id })}><bdi>${name || id}</bdi></a>
  ${name && html` <bdi class="faint">${id}</bdi>`}
`;

export const Name = ({ person }) => html`<bdi>${person.name || person.personId}</bdi>`;
