// Country (Select): country. Actions (menu): action. Accept terms: terms. Account and Billing: tab.
// Edit profile, then Nickname and Save: dialog, nickname.
import { Checkbox, Dialog, DropdownMenu, Select, Tabs } from "radix-ui";
import { useState } from "react";
import { mount, useReported } from "../react";

const panel = { background: "white", border: "1px solid gray", padding: 12 };

mount(() => {
  const [country, setCountry] = useReported("country", "");
  const [, setAction] = useReported("action", "");
  const [terms, setTerms] = useReported("terms", false);
  const [tab, setTab] = useReported("tab", "account");
  const [dialog, setDialog] = useReported("dialog", false);
  const [, setNickname] = useReported("nickname", "");
  const [typed, setTyped] = useState("");
  return (
    <>
      <Select.Root value={country} onValueChange={setCountry}>
        <Select.Trigger aria-label="Country"><Select.Value placeholder="Choose a country" /></Select.Trigger>
        <Select.Portal>
          <Select.Content position="popper" style={panel}>
            <Select.Viewport>
              {Object.entries({ fr: "France", jp: "Japan", pe: "Peru" }).map(([code, name]) => (
                <Select.Item key={code} value={code}><Select.ItemText>{name}</Select.ItemText></Select.Item>
              ))}
            </Select.Viewport>
          </Select.Content>
        </Select.Portal>
      </Select.Root>

      <DropdownMenu.Root>
        <DropdownMenu.Trigger>Actions</DropdownMenu.Trigger>
        <DropdownMenu.Portal>
          <DropdownMenu.Content style={panel}>
            {["Rename", "Duplicate", "Archive"].map((name) => (
              <DropdownMenu.Item key={name} onSelect={() => setAction(name)}>{name}</DropdownMenu.Item>
            ))}
          </DropdownMenu.Content>
        </DropdownMenu.Portal>
      </DropdownMenu.Root>

      <div style={{ display: "flex", gap: 8 }}>
        <Checkbox.Root id="terms" checked={terms} onCheckedChange={(on) => setTerms(on === true)} style={{ width: 24, height: 24, padding: 0 }}>
          <Checkbox.Indicator>✓</Checkbox.Indicator>
        </Checkbox.Root>
        <label htmlFor="terms">Accept terms</label>
      </div>

      <Tabs.Root value={tab} onValueChange={setTab}>
        <Tabs.List aria-label="Settings">
          <Tabs.Trigger value="account">Account</Tabs.Trigger>
          <Tabs.Trigger value="billing">Billing</Tabs.Trigger>
        </Tabs.List>
        <Tabs.Content value="account">Your account is active.</Tabs.Content>
        <Tabs.Content value="billing">No invoices are due.</Tabs.Content>
      </Tabs.Root>

      <Dialog.Root open={dialog} onOpenChange={setDialog}>
        <Dialog.Trigger>Edit profile</Dialog.Trigger>
        <Dialog.Portal>
          <Dialog.Overlay style={{ position: "fixed", inset: 0, background: "#0006" }} />
          <Dialog.Content style={{ ...panel, position: "fixed", top: "30%", left: "30%" }}>
            <Dialog.Title>Profile</Dialog.Title>
            <Dialog.Description>Others see your nickname.</Dialog.Description>
            <label>Nickname <input value={typed} onChange={(e) => setTyped(e.target.value)} /></label>
            <Dialog.Close onClick={() => setNickname(typed)}>Save</Dialog.Close>
          </Dialog.Content>
        </Dialog.Portal>
      </Dialog.Root>
    </>
  );
});
