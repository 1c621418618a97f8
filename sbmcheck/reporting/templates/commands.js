// Gives each command under `root` a button that copies it.
function addCopyButtons(root) {
  for (const code of root.querySelectorAll("pre.command > code")) {
    const button = Object.assign(document.createElement("button"), { className: "action copy screen-only", textContent: "Copy" });
    button.onclick = () => {
      // If the browser refuses access to the clipboard, the selection can still be copied.
      getSelection().selectAllChildren(code);
      navigator.clipboard?.writeText(code.textContent).then(() => (button.textContent = "Copied"), () => {});
    };
    code.before(button);
  }
}
addCopyButtons(document);
