// Stored faces. They arrive inside replies that are never cached, and have no address of their own.
import { useCall } from "../lib/hooks.js";
import { html } from "../lib/ui.js";

export const Face = ({ png, alt, children }) => html`
  <figure class="face">
    ${png ? html`<img src="data:image/png;base64,${png}" alt=${alt} />` : html`<div class="blank" />`}
    ${children && html`<figcaption>${children}</figcaption>`}
  </figure>
`;

export function EventFace({ event, children }) {
  const { data } = useCall("GetEvent", { eventId: event.eventId });
  return html`<${Face} png=${data?.face} alt="The face at the door">${children}<//>`;
}
