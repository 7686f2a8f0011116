import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { brightLines, start, visit } from "./rig";

const heading = (page: Page, text: RegExp) => page.getByRole("heading", { level: 1, name: text });

/** The GPU that the simulator has heated, by its samples and not by the diagnosis. */
async function hottestGpu(url: string): Promise<string> {
  const body =
    "SELECT entity FROM samples WHERE signal = 'temperature' ORDER BY value DESC LIMIT 1";
  const answer = await fetch(`${url}/api/v1/query`, { method: "POST", body });
  const { rows } = (await answer.json()) as { rows: { entity: string }[] };
  return rows[0]?.entity ?? "";
}

void test("a fault that is injected is found, followed to its cause, and repaired", async () => {
  const demo = await start("demo", "--gpus", "64");
  await visit(demo.url, async (page) => {
    await heading(page, /Every running job is keeping its pace/).waitFor();
    await page.getByText("Simulated cluster").waitFor();
    await page.getByRole("link", { name: /bad cable/ }).waitFor();

    await page.getByText(/yield of reserved GPUs \d/).waitFor();

    await page.getByLabel("Fault").selectOption("thermal");
    await page.getByRole("button", { name: "Inject" }).click();
    await heading(page, /1 incident is open/).waitFor();
    await page.getByRole("link", { name: /: thermal throttle/ }).click();

    await heading(page, /^Losing .* \(thermal throttle\)/).waitFor();
    const culprit = await hottestGpu(demo.url);
    const cause = page.getByRole("region", { name: "Cause 1" });
    assert.equal(await cause.locator("h2 a").innerText(), culprit);
    assert.equal(await cause.locator(".badge").innerText(), "Drain");
    await page.getByText(`scontrol update NodeName=${culprit.split("/")[1] ?? ""} `).waitFor();
    assert.equal((await brightLines(page)).length, 1);

    await cause.locator("h2 a").click();
    await page.getByText("Open incident").waitFor();
    const uuid = await page.getByText(/^GPU-[-\da-f]+$/).innerText();
    const component = page.url();

    await page.getByRole("link", { name: "Coverage" }).click();
    await heading(page, /checks lack data/).waitFor();
    await page.getByRole("link", { name: "Yield", exact: true }).click();
    await page.getByRole("button", { name: "Cause", exact: true }).click();
    await page.getByRole("region", { name: "Where the hours went" }).getByText(culprit).waitFor();
    await page.getByRole("link", { name: "Query" }).click();
    const examples = page.locator(".query a");
    // `all` does not wait, and would find none on a page that is yet to be drawn.
    await examples.first().waitFor();
    for (const example of await examples.all()) {
      const asked = page.waitForResponse(/api\/v1\/query/);
      await example.click();
      assert.equal((await asked).status(), 200);
      await page.getByRole("heading", { name: /^[1-9]\d* rows?$/ }).waitFor();
    }

    await page.keyboard.press("/");
    await page.keyboard.insertText(uuid.toUpperCase());
    await page.keyboard.press("Enter");
    await page.waitForURL(component);

    // The past stays as it was once the present has moved on.
    await page.getByRole("link", { name: "Cluster", exact: true }).click();
    await page.getByRole("button", { name: "Live" }).click();
    const past = page.url();
    assert.match(past, /#\/\?at=\d+/);
    await page.getByRole("button", { name: "Go live" }).click();
    await page.getByRole("button", { name: /Repair/ }).click();
    await page.getByText("No incident is open.").waitFor();
    await page.goto(past);
    await heading(page, /1 incident is open/).waitFor();
  });
  await demo.stop();
});
