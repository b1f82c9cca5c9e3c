// Keeps the jobs section in step with the server, over a WebSocket that reconnects.

import { leaveIfShutOut } from "./access.js";

const FORBIDDEN = 4403;
const ASK_EVERY_MS = 15000;
const sources = new WeakMap();

/** Replaces only the children that changed, so that a button is not swapped under a pointer or a key. */
function patch(container, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const wanted = [...template.content.children].map((fresh) => {
    const present = [...container.children].find((child) => child.id === fresh.id);
    if (present && sources.get(present) === fresh.outerHTML) return present;
    sources.set(fresh, fresh.outerHTML);
    return fresh;
  });
  [...container.children].filter((child) => !wanted.includes(child)).forEach((child) => child.remove());
  wanted.forEach((child, index) => {
    if (container.children[index] !== child) container.insertBefore(child, container.children[index] ?? null);
  });
  htmx.process(container);
}

export function followJobs(container, offlineNotice, onRevision, delay = 500) {
  const socket = new WebSocket(location.origin.replace("http", "ws") + container.dataset.socket);
  const asking = setInterval(() => socket.readyState === WebSocket.OPEN && socket.send(""), ASK_EVERY_MS);
  socket.onmessage = ({ data }) => {
    const { html, revision } = JSON.parse(data);
    offlineNotice.hidden = true;
    delay = 500;
    patch(container, html);
    onRevision(revision);
  };
  socket.onclose = ({ code }) => {
    clearInterval(asking);
    if (code === FORBIDDEN) return location.reload();
    // A browser is not told why a socket was refused.
    leaveIfShutOut();
    offlineNotice.hidden = false;
    setTimeout(() => followJobs(container, offlineNotice, onRevision, Math.min(delay * 2, 8000)), delay);
  };
}
