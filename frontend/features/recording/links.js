// Only the browser knows the address under which others reach this server.
for (const link of document.querySelectorAll("a[data-address]")) link.textContent = link.href;
