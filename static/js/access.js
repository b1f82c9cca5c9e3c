// A page that someone may no longer see gives way to the sign-in page, or to the one that says so.

export async function leaveIfShutOut() {
  const response = await fetch(location.pathname, { method: "HEAD" }).catch(() => null);
  if (response?.status === 404 || (response?.redirected && new URL(response.url).pathname === "/sign-in")) location.reload();
}

if (document.querySelector(".top-bar")) {
  document.addEventListener("visibilitychange", () => document.hidden || leaveIfShutOut());
  // A page that stays in view finds out from its next request.
  document.addEventListener("htmx:responseError", ({ detail }) => detail.xhr.status === 404 && leaveIfShutOut());
}
