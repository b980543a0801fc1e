const byId = (id) => document.getElementById(id);

byId("names").addEventListener("click", (event) => {
  event.preventDefault();
  const root = location.pathname.replace(/[^/]*$/, "");
  document.cookie = `names=${event.target.dataset.next}; path=${root}`;
  location.reload();
});

if (byId("mark")) markAnswer(byId("mark"));

function markAnswer(form) {
  const { points, comment, version } = form.elements;
  const typed = () => JSON.stringify([points.value, comment.value]);
  let saved = typed();
  let theirVersion;
  let queue = Promise.resolve();

  function tell(text, kind) {
    byId("status").textContent = text;
    byId("status").className = kind;
  }

  async function send(evenIfSame) {
    const sent = typed();
    if (sent === saved && !evenIfSame) return true;
    let reply;
    try {
      const body = JSON.stringify(Object.fromEntries(new FormData(form)));
      const headers = { "Content-Type": "application/json" };
      reply = await (await fetch("save", { method: "POST", headers, body })).json();
    } catch {
      reply = { error: "The server does not answer. Is droidlab mark still running?" };
    }
    const isSaved = Boolean(reply.version && !reply.error);
    byId("conflict").hidden = !(reply.version && reply.error);
    theirVersion = reply.version;
    if (isSaved) [version.value, saved] = [reply.version, sent];
    tell(isSaved ? "Saved." : `Not saved. ${reply.error ?? ""}`, isSaved ? "up" : "down");
    return isSaved;
  }

  // One at a time, since each request carries the version that the last one gave.
  function save(evenIfSame = false) {
    return (queue = queue.then(() => send(evenIfSame)));
  }

  async function saveAndGo(address, evenIfSame = false) {
    if (await save(evenIfSame)) location.assign(address);
  }

  // Nothing is saved while it is being typed: on the way to 15 it would be 1.
  form.addEventListener("input", () => tell(typed() === saved ? "" : "Not saved yet.", "soft"));
  byId("save").addEventListener("click", () => save(true));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    saveAndGo(form.querySelector("[data-to]").dataset.to, form.dataset.outdated === "1");
  });
  for (const link of document.querySelectorAll("a:not([target], #names)")) {
    link.addEventListener("click", (event) => {
      if (typed() === saved) return;
      event.preventDefault();
      saveAndGo(link.href);
    });
  }
  for (const button of document.querySelectorAll(".reusable")) {
    button.addEventListener("click", () => {
      points.value = button.dataset.points || points.value;
      comment.value = button.dataset.comment;
      save();
      selectPoints();
    });
  }
  byId("mine").addEventListener("click", () => {
    version.value = theirVersion;
    save(true);
    selectPoints();
  });
  byId("theirs").addEventListener("click", () => {
    saved = typed();
    location.reload();
  });
  addEventListener("beforeunload", (event) => typed() !== saved && event.preventDefault());

  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      form.requestSubmit();
    } else if (event.altKey && event.target !== comment) {
      // With plain keys, a comment typed into the wrong field would change marks.
      const target = document.querySelector(`[data-key="${CSS.escape(event.code)}"]`);
      if (target) event.preventDefault();
      target?.click();
    }
  });

  // On a phone, this would raise the keyboard over the answer.
  function selectPoints() {
    if (matchMedia("(pointer: coarse)").matches) return;
    points.focus({ preventScroll: true });
    points.select();
  }
  selectPoints();
}
