# The Slack app for one tenant. Put your MEMGOV_URL and the tenant's name in request_url.
display_information:
  name: memgov
  description: Approve changes to what your agents remember, and correct them.
features:
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: true
  bot_user:
    display_name: memgov
  shortcuts:
    - name: Correct the agent
      type: message
      callback_id: correct
      description: Say what is right, and memgov drafts the change
oauth_config:
  scopes:
    bot: ["chat:write", "commands", "users:read", "users:read.email"]
settings:
  interactivity:
    is_enabled: true
    request_url: https://memgov.example.com/slack/acme
  socket_mode_enabled: false
  token_rotation_enabled: false
