"""Lists and tables as people save them: from Excel, Notepad, a shell or a corpus site."""
