BOT_NAME = "nlcrawl"
SPIDER_MODULES = ["nlcrawl.spiders"]
COMMANDS_MODULE = "nlcrawl.commands"
