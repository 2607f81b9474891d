<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>app.tuppence.Tuppence</id>
  <name>Tuppence</name>
  <summary>A coding agent that shows what it does and what it costs</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <description>
    <p>
      Type a task, and a model of your choice reads and edits your project while you watch. Spending caps are checked
      before every call, changes can be undone, and keys stay in the system keyring.
    </p>
  </description>
  <launchable type="desktop-id">tuppence.desktop</launchable>
  <provides>
    <binary>tuppence</binary>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
