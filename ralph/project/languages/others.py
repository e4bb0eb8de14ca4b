"""Conventions of the languages that have no module of their own: Ruby, PHP, Java, C and more.

ralph detects no checks for these, but it tells their tests from their source. When one of them gets a
module, move its lines there.
"""

from ralph.project.languages.base import CheckSettings, Commands, FileKinds, Interpreter, Language, TestSyntax


class Others(Language):
    files = FileKinds(
        source=(
            "*.{rb,php,pl,lua,sh}",
            "*.{java,kt,scala,cs,swift,dart,ex,exs}",
            "*.{c,cc,cpp,h,hpp}",
            "*.{html,css,scss,sql}",
        ),
        tests=("?*{Test,Tests}.{java,kt,cs,php,swift}",),
        test_folders=("/spec/",),
        manifests=("Gemfile", "Gemfile.lock", "composer.json", "composer.lock"),
        built=(
            "vendor/",  # Ruby, PHP
            "{target,.gradle}/",  # Java
            "obj/",  # C#
            "{Pods,.build}/",  # Swift
            "{_build,deps}/",  # Elixir
            ".dart_tool/",
        ),
    )
    commands = Commands(wrappers=("bundle exec",), interpreters=(Interpreter("ruby|perl|php"),))
    test_syntax = TestSyntax(  # JUnit's
        definitions=(r"@Test\s+[\w ]*?(\w+)\(",),
        skips=(r"@\w*\.?(Disabled|Ignore)",),
    )
    settings = CheckSettings(files=("phpunit.xml", "phpunit.xml.dist", ".rspec"))


LANGUAGE = Others()
